/* B-splines by de Boor's recurrence ("A Practical Guide to Splines"). The knots at the ends of a natural
 * spline are repeated; those of a periodic one go round. */
#include <math.h>
#include <stddef.h>
#include <stdlib.h>

#include "spaces/bases.h"

enum { MOST = 2 * BT_MAX_SPLINE_ORDER, BATCH = 32 };

static inline double knot(const bt_spline *s, ptrdiff_t i) {
  ptrdiff_t n = (ptrdiff_t)s->count;
  if (i >= 0 && i < n) return s->knots[i];
  if (s->period > 0) return i < 0 ? s->knots[i + n] - s->period : s->knots[i - n] + s->period;
  return s->knots[i < 0 ? 0 : n - 1];
}

/* The last of the first `count` knots that is at most x, or the first. */
static inline size_t interval_of(const double *knots, size_t count, double x) {
  size_t low = 0;
  for (size_t length = count; length > 1; length -= length / 2)
    low += knots[low + length / 2] <= x ? length / 2 : 0;
  return low;
}

/* The degree + 1 B-splines that are not zero between knots i and i + 1, differentiated. */
static inline __attribute__((always_inline)) void values_at(const bt_spline *s, int degree, size_t i,
                                                            double x, int derivative, double *b) {
  double before[MOST], after[MOST];
  for (int j = 0; j < degree; j++) {
    before[j] = knot(s, (ptrdiff_t)i - j);
    after[j] = knot(s, (ptrdiff_t)i + 1 + j);
  }
  b[0] = derivative <= degree ? 1 + 0 * x : 0 * x;
#pragma GCC unroll 4
  for (int level = 1; level <= degree; level++) {
    bool differentiate = level > degree - derivative;
    double carry = 0;
#pragma GCC unroll 4
    for (int r = 0; r < level; r++) {
      double left = before[level - 1 - r], right = after[r], share = b[r] / (right - left);
      b[r] = carry + share * (differentiate ? -level : right - x);
      carry = share * (differentiate ? level : x - left);
    }
    b[level] = carry;
  }
}

/* weight[i][j] is the share of the (order - 1 + j)-th B-spline coefficient from one end in the i-th. */
typedef struct {
  double weight[BT_MAX_SPLINE_ORDER][BT_MAX_SPLINE_ORDER];
} natural_end;

/* The natural conditions say that the first order - 1 coefficients of the order-th derivative vanish. */
static natural_end end_conditions(const bt_spline *s, bool right) {
  int m = s->order, degree = 2 * m - 1;
  ptrdiff_t last = (ptrdiff_t)s->count - 1;
  double D[MOST][MOST] = {0}, a[MOST][BT_MAX_SPLINE_ORDER] = {0};
  for (int i = 0; i < degree; i++) D[i][i] = 1;
  for (int level = 1; level <= m; level++)
    for (int i = 0; i < degree - level; i++) {
      double span = right ? knot(s, last) - knot(s, last - i - 1) : knot(s, i + 1) - knot(s, 0);
      for (int j = 0; j < degree; j++) D[i][j] = (D[i + 1][j] - D[i][j]) / span;
    }
  natural_end end = {0};
  for (int j = 0; j < m; j++) {
    a[m - 1 + j][j] = 1;
    for (int i = m - 2; i >= 0; i--) {
      for (int k = i + 1; k <= i + m; k++) a[i][j] -= D[i][k] / D[i][i] * a[k][j];
      end.weight[i][j] = a[i][j];
    }
  }
  return end;
}

size_t bt_spline_width(const bt_spline *spline) { return bt_min(2 * (size_t)spline->order, spline->count); }

/* Beyond its knots a natural spline is its Taylor polynomial of degree order - 1 at the nearer end. */
static void values_beyond(const bt_spline *s, size_t i, double x, int derivative, double *b) {
  double end = s->knots[x < s->knots[0] ? 0 : s->count - 1], factor = 1, term[MOST] = {0};
  for (int j = 0; j < 2 * s->order; j++) b[j] = 0;
  for (int k = derivative; k < s->order; factor *= (x - end) / (++k - derivative)) {
    values_at(s, 2 * s->order - 1, i, end, k, term);
    for (int j = 0; j < 2 * s->order; j++) b[j] += factor * term[j];
  }
}

/* Writes the row of B-spline values b, which starts at B-spline i, in terms of the natural coefficients. */
static void fold_ends(const bt_spline *s, const natural_end *ends, size_t i, const double *b, int32_t *column,
                      double *value) {
  ptrdiff_t m = s->order, n = (ptrdiff_t)s->count, width = (ptrdiff_t)bt_spline_width(s),
            start = (ptrdiff_t)i - m + 1;
  ptrdiff_t first = start < 0 ? 0 : start > n - width ? n - width : start;
  for (ptrdiff_t k = 0; k < width; k++) {
    column[k] = (int32_t)(first + k);
    value[k] = 0;
  }
  for (ptrdiff_t k = 0, at = start; k < 2 * m; k++, at++) {
    if (at >= 0 && at < n) value[at - first] += b[k];
    for (ptrdiff_t j = 0; at < 0 && j < m; j++) value[j] += b[k] * ends[0].weight[at + m - 1][j];
    for (ptrdiff_t j = 0; at >= n && j < m; j++)
      value[width - 1 - j] += b[k] * ends[1].weight[n + m - 2 - at][j];
  }
}

static inline __attribute__((always_inline)) void design_row(const bt_spline *s, int order,
                                                             const natural_end *ends, size_t i, double x,
                                                             int derivative, int32_t *column, double *value) {
  size_t n = s->count, m = (size_t)order;
  double b[MOST] = {0};
  if (s->period == 0 && (x < s->knots[0] || x > s->knots[n - 1]))
    values_beyond(s, i, x, derivative, b);
  else
    values_at(s, 2 * order - 1, i, x, derivative, b);
  if (s->period == 0 && (i + 1 < m || i + m >= n)) return fold_ends(s, ends, i, b, column, value);
  for (size_t k = 0; k < 2 * m; k++) {
    size_t at = i + n + 1 - m + k;
    column[k] = (int32_t)(at >= 2 * n ? at - 2 * n : at >= n ? at - n : at);
    value[k] = b[k];
  }
}

/* For many sites on few knots: each interval's cubics as Taylor coefficients, and the interval at the start
 * of each of some equal cells, which leaves little to search. */
typedef struct {
  double (*taylor)[4][4], rate;
  size_t *cell, cells;
} cubic_table;

static size_t cell_of(const bt_spline *s, const cubic_table *table, double x) {
  return bt_min((size_t)((x - s->knots[0]) * table->rate), table->cells - 1);
}

static bool tabulate(const bt_spline *s, const natural_end *ends, int derivative, cubic_table *table) {
  size_t n = s->count, cells = 8 * n;
  *table = (cubic_table){calloc(n, sizeof *table->taylor), (double)cells / (s->knots[n - 1] - s->knots[0]),
                         calloc(cells + 1, sizeof(size_t)), cells};
  if (!table->taylor || !table->cell || !isfinite(table->rate)) return false;
  for (size_t i = 0; i + 1 < n; i++) {
    int32_t columns[4];
    double scale = 1;
    for (int k = 0; k < 4; scale *= (s->knots[i + 1] - s->knots[i]) / ++k) {
      design_row(s, 2, ends, i, s->knots[i], derivative + k, columns, table->taylor[i][k]);
      for (int j = 0; j < 4; j++) table->taylor[i][k][j] *= scale;
      if (!isfinite(table->taylor[i][k][1])) return false;
    }
    if (i > 0) table->cell[cell_of(s, table, s->knots[i]) + 1]++;
  }
  for (size_t c = 0; c < cells; c++) table->cell[c + 1] += table->cell[c];
  return true;
}

static inline void tabulated_row(const bt_spline *s, const cubic_table *table, double x, int32_t *column,
                                 double *value) {
  const size_t *cell = table->cell + cell_of(s, table, x);
  size_t i = cell[0] + interval_of(s->knots + cell[0], cell[1] > cell[0] + 1 ? cell[1] - cell[0] + 1 : 1, x);
  i += i + 2 < s->count && s->knots[i + 1] <= x;
  const double(*c)[4] = table->taylor[i], t = (x - s->knots[i]) / (s->knots[i + 1] - s->knots[i]);
  int32_t first = (int32_t)bt_min(i > 0 ? i - 1 : 0, s->count - 4);
#pragma omp simd
  for (int j = 0; j < 4; j++) {
    value[j] = c[0][j] + t * (c[1][j] + t * (c[2][j] + t * c[3][j]));
    column[j] = first + j;
  }
}

/* Around a period, the one between the first knot and its return. */
static inline double site_of(const bt_spline *s, double x) {
  if (s->period == 0) return x;
  const double site = bt_wrap(x, s->period);
  return site < s->knots[0] ? site + s->period : site;
}

/* `interval_of` for several sites side by side, whose waits for memory then overlap. They start as zeros. */
static void find_intervals(const bt_spline *s, const double *sites, size_t count, size_t *intervals) {
  for (size_t length = s->count - (s->period == 0); length > 1; length -= length / 2)
    for (size_t k = 0; k < count; k++)
      intervals[k] += length / 2 * (s->knots[intervals[k] + length / 2] <= sites[k]);
}

void bt_spline_design(const bt_spline *spline, const bt_array *x, int derivative, bt_sparse *B) {
  const bt_spline s = *spline;
  natural_end ends[2] = {0};
  for (int side = 0; s.period == 0 && side < 2; side++) ends[side] = end_conditions(&s, side);
  size_t width = bt_spline_width(&s);
  cubic_table table = {0};
  bool quick = s.order == 2 && s.period == 0 && s.count >= 4 && x->rows > 5000 + 16 * s.count &&
               tabulate(&s, ends, derivative, &table);
  B->run = s.period == 0 ? width : 0;
#pragma omp parallel for if (x->rows > 5000)
  for (size_t first = 0; first < x->rows; first += BATCH) {
    const size_t count = bt_min(BATCH, x->rows - first);
    double sites[BATCH];
    size_t intervals[BATCH] = {0};
    for (size_t k = 0; k < count; k++) sites[k] = site_of(&s, x->data[first + k]);
    if (!quick) find_intervals(&s, sites, count, intervals);
    for (size_t k = 0, r = first; k < count; k++, r++) {
      double site = sites[k], *value = B->value + r * width;
      int32_t *column = B->column + r * width;
      B->start[r + 1] = (r + 1) * width;
      if (quick && site >= s.knots[0] && site <= s.knots[s.count - 1]) {
        tabulated_row(&s, &table, site, column, value);
        continue;
      }
      size_t i = quick ? interval_of(s.knots, s.count - 1, site) : intervals[k];
      if (s.order == 2) /* the usual order, as a constant that the compiler can unroll */
        design_row(&s, 2, ends, i, site, derivative, column, value);
      else
        design_row(&s, s.order, ends, i, site, derivative, column, value);
    }
  }
  free(table.taylor);
  free(table.cell);
}

void bt_spline_expand(const bt_spline *spline, const double *z, double *out) {
  size_t m = (size_t)spline->order, n = spline->count;
  natural_end left = end_conditions(spline, false), right = end_conditions(spline, true);
  for (size_t i = 0; i < n; i++) out[m - 1 + i] = z[i];
  for (size_t i = 0; i + 1 < m; i++) {
    double *near = out + i, *far = out + n + 2 * m - 3 - i;
    *near = *far = 0;
    for (size_t j = 0; j < m; j++) {
      *near += left.weight[i][j] * z[j];
      *far += right.weight[i][j] * z[n - 1 - j];
    }
  }
}

/* Marsden's identity: a coefficient of u^j is the mean of all products of j of its B-spline's inner knots. */
void bt_spline_powers(const bt_spline *spline, bt_array *N) {
  int m = spline->order, degree = 2 * m - 1;
  double middle = spline->knots[spline->count / 2],
         half = (spline->knots[spline->count - 1] - spline->knots[0]) / 2;
  for (size_t i = 0; i < spline->count; i++) {
    double sums[MOST] = {1}, choices = 1;
    for (int k = 0; k < degree; k++) {
      double u = (knot(spline, (ptrdiff_t)i - m + 1 + k) - middle) / half;
      for (size_t j = N->cols; j-- > 1;) sums[j] += u * sums[j - 1];
    }
    for (int j = 0; j < (int)N->cols; choices = choices * (degree - j) / (j + 1), j++)
      bt_column(N, (size_t)j)[i] = sums[j] / choices;
  }
}

size_t bt_thin_knots(const double *x, size_t n, double near, size_t reach, double span, double *out) {
  size_t kept = 0;
  for (size_t i = 0; i < n; i++) {
    bool crowded = kept > 0 && (x[i] - out[kept - 1] <= near ||
                                x[i] - out[kept > reach ? kept - reach : 0] < span || x[n - 1] - x[i] < span);
    if (!crowded) out[kept++] = x[i];
  }
  if (n > 0 && x[n - 1] - out[kept - 1] > near) out[kept++] = x[n - 1];
  return kept;
}

void bt_blended_knots(const double *x, size_t n, size_t count, double *out) {
  const double per_rank = 0.5 / (double)(n - 1), per_length = 0.5 / (x[n - 1] - x[0]);
  out[0] = x[0];
  for (size_t k = 1, last = 0; k < count; out[k++] = x[last]) {
    /* The rest of the way is shared anew at each knot, so a gap with no sites in it uses up only one. */
    double reached = per_rank * (double)last + per_length * (x[last] - x[0]);
    double goal = reached + (1 - reached) / (double)(count - k);
    size_t low = last + 1, high = n - (count - k);
    while (low < high) {
      size_t middle = (low + high) / 2;
      if (per_rank * (double)middle + per_length * (x[middle] - x[0]) < goal)
        low = middle + 1;
      else
        high = middle;
    }
    last = k + 1 == count ? n - 1 : low;
  }
}
