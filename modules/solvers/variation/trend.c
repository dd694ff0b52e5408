/* Given its knots and their signs, the answer is a discrete spline that solves banded normal equations in a
 * basis of discrete B-splines (Mangasarian and Schumaker, 1973). The duals are k running sums of its
 * residuals. Each round adds a knot at every peak where they exceed their bounds, and drops the knots whose
 * sign comes out wrong: all at once if that lowers the objective, and else as Lawson and Hanson do. */
#include "solvers/variation/trend.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { MOST = BT_MAX_TREND_ORDER, MOST_ROUNDS = 200, MOST_WORK = 400 };

/* The entries after one knot, up to the next: sums of w d^m and of w y d^m, with d the distance from it. */
typedef struct {
  ptrdiff_t end;
  double w[2 * MOST - 1], wy[MOST];
} piece;

/* `held` is the jump at the last point whose signs were all right, and `jump` the latest; both are times the
 * sign. */
typedef struct {
  ptrdiff_t at;
  double sign, held, jump;
} knot;

typedef struct {
  const bt_signal *s;
  int k;
  size_t count, work;
  knot *knots, *spare;
  piece *pieces; /* by the first entry */
  double (*band)[MOST], *c, *flow, gain;
} trend;

size_t bt_trend_scratch(size_t n) {
  return (n + MOST) * (2 * sizeof(knot) + sizeof(piece) + (MOST + 2) * sizeof(double));
}

/* Knot i, where those beyond the list lie outside the signal. */
static inline double place(const trend *t, ptrdiff_t i) {
  ptrdiff_t count = (ptrdiff_t)t->count;
  return (double)(i < 0 ? i : i < count ? t->knots[i].at : (ptrdiff_t)t->s->n - 1 + i - count);
}

#define INLINE static inline __attribute__((always_inline))

INLINE const piece *piece_after(trend *t, int k, ptrdiff_t i) {
  ptrdiff_t from = (ptrdiff_t)place(t, i), end = (ptrdiff_t)place(t, i + 1) + 1;
  piece *known = t->pieces + from + 1, sums = {.end = end};
  if (known->end == end) return known;
  for (ptrdiff_t x = from + 1; x < end; x++) {
    double term = t->s->weight[x], y = t->s->target[x] - t->s->target[0];
#pragma GCC unroll 8
    for (int m = 0; m < 2 * k - 1; m++, term *= (double)(x - from)) {
      sums.w[m] += term;
      if (m < k) sums.wy[m] += term * y;
    }
  }
  *known = sums;
  return known;
}

/* b[r][m] is the coefficient of d^m in the r-th of the B-splines after knot i: de Boor's recurrence, with the
 * site one less at each level. */
INLINE void basis_after(const trend *t, int k, ptrdiff_t i, double b[MOST][MOST]) {
  memset(b, 0, MOST * sizeof *b);
  b[0][0] = 1;
  for (int level = 1; level < k; level++)
    for (int r = level - 1; r >= 0; r--) {
      double origin = place(t, i) - level, left = place(t, i + 1 + r - level) - origin;
      double right = place(t, i + 1 + r) - origin, inverse = 1 / (right - left);
      for (int m = level; m >= 0; m--) {
        double lower = m > 0 ? b[r][m - 1] : 0;
        b[r + 1][m] += (lower - left * b[r][m]) * inverse;
        b[r][m] = (right * b[r][m] - lower) * inverse;
      }
    }
}

/* The k-th difference at knot i of the B-splines i to i + k, by the formula for a divided difference. */
INLINE void jumps_at(const trend *t, int k, ptrdiff_t i, double *J) {
  for (int r = 0; r <= k; r++) {
    double top = place(t, i + r) - place(t, i + r - k), bottom = 1;
    for (int l = r - k; l <= r; l++) bottom *= l == 0 ? 1 : place(t, i + l) - place(t, i);
    for (int factor = 2; factor < k; factor++) top *= factor;
    J[r] = top / bottom;
  }
}

/* Solves for c in place by L D L', and returns c' times the right side. */
INLINE double solve_band(int k, size_t size, double (*band)[MOST], double *c) {
  double energy = 0;
  for (size_t i = 0; i < size; i++) {
    double inverse = 1 / band[i][0];
    for (int r = 1; r < k && i + r < size; r++) {
      double share = band[i][r] * inverse;
      for (int l = r; l < k; l++) band[i + r][l - r] -= share * band[i][l];
      c[i + r] -= share * c[i];
      band[i][r] = share;
    }
    energy += c[i] * c[i] * inverse;
    c[i] *= inverse;
  }
  for (size_t i = size; i-- > 0;)
    for (int r = 1; r < k && i + r < size; r++) c[i] -= band[i][r] * c[i + r];
  return energy;
}

INLINE void fit_of_order(trend *t, int k) {
  const ptrdiff_t count = (ptrdiff_t)t->count;
  double b[MOST][MOST], J[MOST + 1];
  memset(t->band, 0, (t->count + k) * sizeof *t->band);
  memset(t->c, 0, (t->count + k) * sizeof *t->c);
  for (ptrdiff_t i = -1; i < count; i++) {
    const piece *sums = piece_after(t, k, i);
    basis_after(t, k, i, b);
    for (int r = 0; r < k; r++)
      for (int m = 0; m < k; m++) {
        double moment = 0;
        for (int l = 0; l < k; l++) moment += b[r][l] * sums->w[l + m];
        for (int other = r; other < k; other++) t->band[i + 1 + r][other - r] += moment * b[other][m];
        t->c[i + 1 + r] += b[r][m] * sums->wy[m];
      }
    if (i < 0) continue;
    jumps_at(t, k, i, J);
    for (int r = 0; r <= k; r++)
      t->c[i + r] -= t->s->lambda / 2 * t->s->cost[t->knots[i].at] * t->knots[i].sign * J[r];
  }
  t->gain = solve_band(k, t->count + k, t->band, t->c);
  for (ptrdiff_t i = 0; i < count; i++) {
    jumps_at(t, k, i, J);
    t->knots[i].jump = 0;
    for (int r = 0; r <= k; r++) t->knots[i].jump += t->knots[i].sign * J[r] * t->c[i + r];
  }
}

/* The best spline for the present knots and signs: sets c, the jumps, and `gain`, by which its objective is
 * below a constant. */
static void fit(trend *t) {
  t->work += t->count;
  if (t->k == 2) return fit_of_order(t, 2); /* the usual orders, as constants that the compiler can unroll */
  if (t->k == 3) return fit_of_order(t, 3);
  fit_of_order(t, MOST);
}

/* Refits until every sign is right. A careful pass drops only the first knots to reach zero on the way. */
static void settle(trend *t, bool careful) {
  for (size_t before = t->count + 1; t->count < before;) {
    fit(t);
    double share = 1;
    for (const knot *own = t->knots; careful && own < t->knots + t->count; own++)
      if (own->jump < 0) share = fmin(share, own->held / (own->held - own->jump));
    before = t->count;
    t->count = 0;
    for (const knot *own = t->knots; own < t->knots + before; own++) {
      if (own->jump < 0 && (!careful || own->held / (own->held - own->jump) <= share)) continue;
      t->knots[t->count] = *own;
      t->knots[t->count++].held = fmax(own->held + share * (own->jump - own->held), 0);
    }
    if (t->work > MOST_WORK * t->s->n && t->count < before) careful = false;
  }
}

/* Sets z and the duals. What rounding adds to the sums shows at the knots, and is taken out in between. */
static void evaluate(const trend *t, double *z) {
  const bt_signal *s = t->s;
  const int k = t->k;
  const ptrdiff_t count = (ptrdiff_t)t->count, rows = (ptrdiff_t)s->n - k;
  double b[MOST][MOST], sums[MOST] = {0}, drift = 0, parity = k % 2 ? 2 : -2;
  for (ptrdiff_t i = -1; i < count; i++) {
    ptrdiff_t from = (ptrdiff_t)place(t, i), to = (ptrdiff_t)place(t, i + 1);
    double a[MOST] = {0};
    basis_after(t, k, i, b);
    for (int r = 0; r < k; r++)
      for (int m = 0; m < k; m++) a[m] += b[r][m] * t->c[i + 1 + r];
    for (ptrdiff_t x = from + 1; x <= to; x++) {
      double d = (double)(x - from), value = a[0] + d * (a[1] + d * (a[2] + d * a[3]));
      z[x] = s->target[0] + value;
      sums[0] += parity * s->weight[x] * (value - (s->target[x] - s->target[0]));
#pragma GCC unroll 4
      for (int m = 1; m < MOST; m++) sums[m] += sums[m - 1];
      t->flow[x] = k == 2 ? sums[1] : k == 3 ? sums[2] : sums[3];
    }
    if (i + 1 == count) to = rows;
    double bound = i + 1 < count ? s->lambda * s->cost[to] * t->knots[i + 1].sign : 0,
           next = t->flow[to] - bound;
    double rate = (next - drift) / (double)(to - from);
    for (ptrdiff_t x = from + 1; x < to; x++) t->flow[x] -= drift + rate * (double)(x - from);
    t->flow[to] = bound;
    drift = next;
  }
}

/* Merges in a knot at the peak of each run of duals beyond their bounds; returns whether there was one. */
static bool add_peaks(trend *t) {
  size_t count = 0, old = 0;
  double peak = 0, way = 0;
  for (ptrdiff_t j = 0; j + t->k < (ptrdiff_t)t->s->n; j++) {
    double bound = t->s->lambda * t->s->cost[j], excess = fabs(t->flow[j]) - bound * (1 + 1e-12);
    if (old < t->count && t->knots[old].at == j) t->spare[count++] = t->knots[old++];
    if (!(excess > 0)) {
      way = 0;
      continue;
    }
    double sign = copysign(1, t->flow[j]);
    if (sign == way && excess <= peak) continue;
    count -= sign == way;
    t->spare[count++] = (knot){j, sign, 0, 0};
    peak = excess;
    way = sign;
  }
  bool added = count > t->count;
  t->count = count;
  return added;
}

static double fingerprint(const trend *t) {
  double sum = 0;
  for (size_t i = 0; i < t->count; i++) sum += t->knots[i].sign * sqrt((double)t->knots[i].at + 2);
  return sum;
}

/* How many B-splines can each be given a datum of their own, in order: Schoenberg and Whitney. */
static size_t rank_on(const trend *t, const double *present) {
  size_t rank = 0;
  for (ptrdiff_t m = 0, x = 0; m < (ptrdiff_t)t->count + t->k; m++) {
    const ptrdiff_t first = (ptrdiff_t)place(t, m - t->k) + t->k,
                    last = (ptrdiff_t)fmin(place(t, m), (double)t->s->n - 1);
    while (x <= last && (x < first || present[x] == 0)) x++;
    if (x <= last) rank++, x++;
  }
  return rank;
}

bt_status bt_solve_trend(const bt_signal *s, int order, const double *present, void *scratch, double *z,
                         double *slope, double *tension, size_t *rank, size_t *steps) {
  const size_t room = s->n + MOST, rows = s->n - (size_t)order;
  trend t = {.s = s, .k = order, .knots = scratch, .spare = (knot *)scratch + room};
  t.band = (void *)(t.spare + room);
  t.c = (double *)(t.band + room);
  t.flow = t.c + room;
  t.pieces = (piece *)(t.flow + room);
  for (size_t i = 0; i < room; i++) t.pieces[i].end = 0;
  for (size_t j = 0; j < rows; j++)
    if (fabs(tension[j]) == 1) t.knots[t.count++] = (knot){(ptrdiff_t)j, tension[j], 0, 0};
  settle(&t, false);
  evaluate(&t, z);
  for (*steps = 1; *steps < MOST_ROUNDS && t.work <= MOST_WORK * s->n && !bt_interrupted; ++*steps) {
    double gain = t.gain, before = fingerprint(&t);
    if (!add_peaks(&t)) break;
    const size_t count = t.count;
    for (int careful = 0; careful < 2 && !(t.gain > gain); careful++) {
      memcpy(t.knots, t.spare, (t.count = count) * sizeof *t.knots);
      settle(&t, careful);
    }
    evaluate(&t, z);
    if (fingerprint(&t) == before) break;
  }
  /* The slopes are those that balance the duals exactly. */
  for (size_t j = 0; j < s->n; j++) {
    if (j < rows) tension[j] = fmin(fmax(t.flow[j] / (s->lambda * s->cost[j]), -1), 1);
    slope[j] = j < rows ? s->lambda * s->cost[j] * tension[j] : 0;
  }
  for (int m = 0; m < order; m++)
    for (size_t j = s->n; j-- > 0;) slope[j] = (j > 0 ? slope[j - 1] : 0) - slope[j];
  for (size_t j = 0; j < s->n; j++) slope[j] /= -s->weight[j];
  *rank = rank_on(&t, present);
  return bt_poll();
}
