#include "kernels/series.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clamp.h"
#include "data/reduce.h"

enum { WIDEST = 2 * BT_MAX_ORDER + 2 };

/* Between separate cubes, the terms of a kernel that is singular at 0 fall by at least this each degree. */
static const double DECAY = 4.2;

static const int AXES[6][3] = {{0, 1, 2}, {1, 0, 2}, {0, 2, 1}, {2, 0, 1}, {1, 2, 0}, {2, 1, 0}};

/* out += factor x p(x), for coefficients `stride` apart. */
static void times_x(const double *p, size_t stride, double factor, double *out) {
  for (size_t i = 0; i + 1 < WIDEST; i++) {
    out[(i + 1) * stride] += factor * p[i * stride] / 2;
    out[(i > 0 ? i - 1 : 1) * stride] += factor * p[i * stride] / 2;
  }
}

static void tabulate(bt_series *s) {
  double T[2][WIDEST][WIDEST] = {{{1}}}, H[2][WIDEST] = {{1}};
  for (int a = 0; a < 2 * s->order; a++) {
    double(*now)[WIDEST] = T[a % 2], (*next)[WIDEST] = T[1 - a % 2], factor = a > 0 ? 1 : 0.5;
    for (int i = 0; i < s->order; i++)
      for (int j = 0; j < s->order; j++) s->difference[i][j][a] = now[i][j];
    if (a < s->order) memcpy(s->halve[a], H[a % 2], sizeof s->halve[a]);
    for (int i = 0; i < WIDEST; i++) {
      H[1 - a % 2][i] = factor * H[a % 2][i] - H[1 - a % 2][i];
      for (int j = 0; j < WIDEST; j++) next[i][j] = -next[i][j];
    }
    times_x(H[a % 2], 1, factor, H[1 - a % 2]);
    for (int i = 0; i < WIDEST; i++) {
      times_x((double *)now + i, WIDEST, factor, (double *)next + i);
      times_x(now[i], 1, -factor, next[i]);
    }
  }
}

bool bt_series_init(bt_series *s, int d, int order) {
  if (d < 1 || d > 3 || order < 2 || order > BT_MAX_ORDER) return false;
  s->d = d;
  s->order = order;
  s->terms = 0;
  for (int total = 0; total < order; total++)
    for (int k = 0; k <= (d > 2 ? total : 0); k++)
      for (int j = 0; j <= (d > 1 ? total - k : 0); j++) {
        if (s->terms == BT_MAX_TERMS) return false;
        memcpy(s->degree[s->terms], (uint8_t[]){total - j - k, j, k}, 3);
        s->term[total - j - k][j][k] = (int16_t)s->terms++;
      }
  for (int symmetry = 0; symmetry < 8 * (d == 3 ? 6 : d); symmetry++)
    for (int t = 0; t < s->terms; t++) {
      int degree[3] = {0}, flips = 0;
      for (int k = 0; k < 3; k++) {
        degree[AXES[symmetry / 8][k]] = s->degree[t][k];
        flips += (symmetry >> k & 1) * s->degree[t][k];
      }
      s->image[symmetry][t] = s->term[degree[0]][degree[1]][degree[2]];
      s->sign[symmetry][t] = flips % 2 ? -1 : 1;
    }
  tabulate(s);
  return true;
}

int bt_series_canonical(const bt_series *series, int64_t *offset) {
  const int64_t given[3] = {offset[0], offset[1], offset[2]};
  for (int turn = 0;; turn++) {
    int symmetry = 8 * turn;
    for (int k = 0; k < 3; k++) {
      offset[k] = llabs(given[AXES[turn][k]]);
      symmetry |= (given[AXES[turn][k]] < 0) << k;
    }
    if (series->d == 1 || (offset[0] >= offset[1] && offset[1] >= offset[2])) return symmetry;
  }
}

void bt_series_shift(const bt_series *s, int corner, bool down, const double *from, double *to) {
  double work[BT_MAX_TERMS];
  memcpy(work, from, (size_t)s->terms * sizeof *work);
  for (int axis = 0; axis < s->d; axis++) {
    const int stride = axis == 0 ? BT_MAX_ORDER * BT_MAX_ORDER : axis == 1 ? BT_MAX_ORDER : 1;
    const double flip = corner >> axis & 1 ? 1 : -1;
    for (int t = 0; t < s->terms; t++) {
      const uint8_t *degree = s->degree[t];
      if (degree[axis] > 0) continue;
      const int16_t *line =
          (const int16_t *)s->term + (degree[0] * BT_MAX_ORDER + degree[1]) * BT_MAX_ORDER + degree[2];
      const int n = s->order - degree[0] - degree[1] - degree[2];
      double in[BT_MAX_ORDER], out[BT_MAX_ORDER] = {0};
      for (int i = 0; i < n; i++) in[i] = (i % 2 ? flip : 1) * work[line[i * stride]];
      for (int i = 0; down && i < n; i++)
        for (int j = 0; j <= i; j++) out[j] += s->halve[i][j] * in[i];
      for (int j = 0; !down && j < n; j++)
        for (int i = j; i < n; i++) out[i] += s->halve[i][j] * in[j];
      for (int i = 0; i < n; i++) work[line[i * stride]] = (i % 2 ? flip : 1) * out[i];
    }
  }
  for (int t = 0; t < s->terms; t++) to[t] += work[t];
}

static size_t grid_size(const bt_series *s, int d) { return (size_t)lround(pow(2 * s->order, d)); }

/* The Chebyshev coefficients of the kernel over the differences of two cubes, to twice the order along each
 * axis, and then as much scratch. The first axis runs fastest. */
static double *expand(const bt_series *s, const bt_kernel *kernel, const bt_translation *where) {
  const size_t q = 2 * (size_t)s->order, size = grid_size(s, s->d), rest = grid_size(s, s->d - 1);
  const size_t turn = 4 * q; /* steps of the cosine in a whole turn */
  double *g = turn > 0 ? calloc(2 * size + 8, sizeof *g) : NULL, cosine[4 * WIDEST] = {0};
  if (!g) return NULL;
  for (size_t i = 0; i < turn; i++) cosine[i] = (double)cosl(M_PIl * i / (2 * q));
  for (size_t i = 0; i < size; i++)
    for (size_t k = 0, at = i; k < (size_t)s->d; k++, at /= q) {
      double gap = 2 * where->half * ((double)where->offset[k] + cosine[2 * (at % q) + 1]);
      g[i] += gap * gap;
    }
  kernel->profile->value(kernel, g, size);
  /* Without its middle value, a kernel that hardly varies leaves less rounding in the higher terms. */
  const double level = g[size / 2];
  for (size_t i = 0; i < size; i++) g[i] -= level;
  for (int axis = 0; axis < s->d; axis++) {
    double *sums = g + size;
    for (size_t a = 0; a < q; a++) {
      double *out = memset(sums + a * rest, 0, rest * sizeof *out);
      for (size_t node = 0; node < q; node++) {
        const double weight = cosine[a * (2 * node + 1) % turn] * (a ? 2 : 1) / (double)q,
                     *in = g + node * rest;
#pragma omp simd
        for (size_t i = 0; i < rest; i++) out[i] += weight * in[i];
      }
    }
    for (size_t i = 0; i < rest; i++)
      for (size_t a = 0; a < q; a++) g[a + i * q] = sums[i + a * rest];
  }
  g[0] += level;
  return g;
}

static double at_zero(const bt_kernel *kernel) {
  double value[8] = {0};
  kernel->profile->value(kernel, value, 1);
  return fabs(value[0]);
}

static double accuracy(const bt_series *s) { return fmax(pow(DECAY, -s->order), 4 * DBL_EPSILON); }

bt_field bt_series_probe(const bt_series *s, const bt_kernel *kernel, const bt_translation *where) {
  double *g = expand(s, kernel, where), total = 0, tail = 0;
  if (!g) return BT_FIELD_FAILED;
  const size_t q = 2 * (size_t)s->order;
  for (size_t i = 0, size = grid_size(s, s->d); i < size; i++) {
    total += fabs(g[i]);
    if (5 * (i % q + i / q % q + i / q / q) >= 4 * q) tail = bt_greater(fabs(g[i]), tail);
  }
  free(g);
  if (total <= 0.01 * accuracy(s) * at_zero(kernel)) return BT_FIELD_NONE;
  return tail <= accuracy(s) * fmax(total, at_zero(kernel)) ? BT_FIELD_SMOOTH : BT_FIELD_ROUGH;
}

/* Turns the last `d` axes of g into degrees of the two cubes, whose other degrees are set already. */
static void contract(const bt_series *s, int d, const double *g, double *scratch, int *i,
                     int *j, // NOLINT(misc-no-recursion)
                     double *M) {
  const int k = d - 1, i_end = s->order - i[1] - i[2], j_end = s->order - j[1] - j[2];
  const size_t rest = k == 0 ? 1 : k == 1 ? 2 * (size_t)s->order : 4 * (size_t)s->order * (size_t)s->order;
  for (j[k] = 0; j[k] < j_end; j[k]++)
    for (i[k] = 0; i[k] < i_end; i[k]++) {
      const double *weight = s->difference[i[k]][j[k]];
      if (k == 0) {
        double sum = 0;
        for (int a = i[0] + j[0]; a < 2 * s->order; a += 2) sum += weight[a] * g[a];
        M[s->term[i[0]][i[1]][i[2]] + s->terms * s->term[j[0]][j[1]][j[2]]] = sum;
        continue;
      }
      memset(scratch, 0, rest * sizeof *scratch);
      for (int a = i[k] + j[k]; a < 2 * s->order; a += 2)
#pragma omp simd
        for (size_t at = 0; at < rest; at++) scratch[at] += weight[a] * g[(size_t)a * rest + at];
      contract(s, k, scratch, scratch + rest, i, j, M);
    }
  i[k] = j[k] = 0;
}

/* The whole translation, with a row for each term of the field. */
static double *matrix_of(const bt_series *s, const bt_kernel *kernel, const bt_translation *where) {
  double *g = expand(s, kernel, where),
         *M = g ? calloc((size_t)s->terms * (size_t)s->terms, sizeof *M) : NULL;
  if (M) contract(s, s->d, g, g + grid_size(s, s->d), (int[3]){0}, (int[3]){0}, M);
  free(g);
  return M;
}

static double largest(const double *x, size_t n) {
  const bt_reduce_range range = bt_reduce_extent(x, n);
  return bt_greater(range.high, -range.low);
}

double bt_series_error(const bt_series *s, const bt_kernel *kernel, double half) {
  double *M = matrix_of(s, kernel, &(bt_translation){.half = half, .offset = {2}});
  if (!M) return -1;
  const size_t n = (size_t)s->terms, first = (size_t)s->term[s->order - 1][0][0];
  const double tail = largest(M + first * n, (n - first) * n),
               size = fmax(largest(M, n * n), at_zero(kernel));
  free(M);
  return bt_clamp(tail / DECAY, DBL_EPSILON / 4 * size, 0.1 * accuracy(s) * size);
}

/* Gaussian elimination with complete pivoting, until what is left is within the error. */
bool bt_series_translation(const bt_series *s, const bt_kernel *kernel, double error, bt_translation *out) {
  double *M = matrix_of(s, kernel, out), most[BT_MAX_TERMS] = {0};
  if (!M) return false;
  const size_t lead = (size_t)s->terms;
  size_t n = lead, rank = 0;
  while (n > 1 && largest(M + (n - 1) * lead, lead) <= error) n--;
  double *U = malloc(2 * n * n * sizeof *U), *V = U ? U + n * n : NULL;
  for (size_t j = 0; j < n; j++) most[j] = largest(M + j * lead, n);
  for (; U && rank < n; rank++) {
    size_t row = 0, column = 0;
    for (size_t j = 1; j < n; j++) column = most[j] > most[column] ? j : column;
    if (!(most[column] > error) && rank > 0) break;
    double *u = memcpy(U + rank * n, M + column * lead, n * sizeof *u), *v = V + rank * n;
    for (size_t i = 1; i < n; i++) row = fabs(u[i]) > fabs(u[row]) ? i : row;
    for (size_t j = 0; j < n; j++) {
      double *entries = M + j * lead;
      const double share = v[j] = u[row] == 0 ? 0 : entries[row] / u[row];
#pragma omp simd
      for (size_t i = 0; i < n; i++) entries[i] -= share * u[i];
      most[j] = largest(entries, n);
    }
  }
  free(M);
  if (!U) return false;
  memmove(U + rank * n, V, rank * n * sizeof *V);
  double *kept = realloc(U, (2 * rank * n + 1) * sizeof *U);
  out->U = (bt_array){n, rank, true, kept ? kept : U};
  out->V = (bt_array){n, rank, true, out->U.data + rank * n};
  return true;
}
