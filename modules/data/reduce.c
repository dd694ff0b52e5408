#include "data/reduce.h"

#include <math.h>
#include <stdint.h>

/* A long array is always cut into the same parts, whatever the number of threads. */
enum { PARTS = 64, THREADED = 1 << 17 };

static size_t part_start(size_t n, size_t part) { return part == PARTS ? n : n / PARTS / 8 * 8 * part; }

static bt_reduce_total total_of(bt_reduce_terms terms, size_t n) {
  const bt_reduce_kernels *kernels = BT_SIMD(bt_reduce_table);
  if (n < THREADED) return kernels->total(&terms, 0, n);
  bt_reduce_total parts[PARTS], total = {0, 0};
#pragma omp parallel for schedule(static)
  for (size_t k = 0; k < PARTS; k++)
    parts[k] = kernels->total(&terms, part_start(n, k), part_start(n, k + 1));
  for (size_t k = 0; k < PARTS; k++) {
    bt_reduce_add(&total, parts[k].sum);
    total.error += parts[k].error;
  }
  return total;
}

/* The error of an infinite sum is NaN, and means nothing. */
static double value_of(bt_reduce_total total) {
  return isfinite(total.error) ? total.sum + total.error : total.sum;
}

static double sum_of(bt_reduce_terms terms, size_t n) { return value_of(total_of(terms, n)); }

bt_reduce_range bt_reduce_extent(const double *x, size_t n) {
  const bt_reduce_kernels *kernels = BT_SIMD(bt_reduce_table);
  if (n == 0) return (bt_reduce_range){NAN, NAN};
  if (n < THREADED) return kernels->range(x, n);
  double ends[PARTS * 2];
#pragma omp parallel for schedule(static)
  for (size_t k = 0; k < PARTS; k++) {
    bt_reduce_range part = kernels->range(x + part_start(n, k), part_start(n, k + 1) - part_start(n, k));
    ends[2 * k] = part.low;
    ends[2 * k + 1] = part.high;
  }
  return kernels->range(ends, sizeof ends / sizeof *ends);
}

double bt_reduce_min(const double *x, size_t n) { return bt_reduce_extent(x, n).low; }

double bt_reduce_max(const double *x, size_t n) { return bt_reduce_extent(x, n).high; }

double bt_reduce_sum(const double *x, size_t n) {
  return sum_of((bt_reduce_terms){.kind = BT_TERMS_VALUES, .x = x}, n);
}

double bt_reduce_dot(const double *x, const double *y, size_t n) {
  return sum_of((bt_reduce_terms){.kind = BT_TERMS_PRODUCTS, .x = x, .y = y}, n);
}

double bt_reduce_magnitude(const double *x, const double *y, size_t n) {
  return sum_of((bt_reduce_terms){.kind = BT_TERMS_MAGNITUDES, .x = x, .y = y}, n);
}

double bt_reduce_largest_share(const double *x, const double *sizes, size_t n) {
  const bt_reduce_kernels *kernels = BT_SIMD(bt_reduce_table);
  if (n < THREADED) return kernels->largest_share(x, sizes, n);
  double most[PARTS];
#pragma omp parallel for schedule(static)
  for (size_t k = 0; k < PARTS; k++) {
    const size_t first = part_start(n, k);
    most[k] = kernels->largest_share(x + first, sizes + first, part_start(n, k + 1) - first);
  }
  return kernels->range(most, PARTS).high;
}

/* For values whose sum overflows, or that are not finite. */
static double mean_of_shares(const double *x, size_t n) {
  bt_reduce_total total = {0, 0};
  for (size_t i = 0; i < n; i++) bt_reduce_add(&total, x[i] / (double)n);
  return value_of(total);
}

/* The remainder of the division is kept, so that the mean of equal values is that value. */
double bt_reduce_mean(const double *x, size_t n) {
  if (n == 0) return NAN;
  bt_reduce_total total = total_of((bt_reduce_terms){.kind = BT_TERMS_VALUES, .x = x}, n);
  if (!isfinite(total.error)) return mean_of_shares(x, n);
  double count = (double)n, mean = total.sum / count;
  return mean + (fma(-mean, count, total.sum) + total.error) / count;
}

/* (sum |x - center|^p / divisor)^(1/p) */
static double distance(const double *x, size_t n, double center, double p, double divisor) {
  bt_reduce_terms terms = {.kind = BT_TERMS_POWERS, .x = x, .center = center, .unit = 1, .p = p};
  if (p == 1) return sum_of(terms, n) / divisor;
  if (p == 2) {
    double squares = sum_of(terms, n);
    if (squares > 0x1p-900 && squares < INFINITY) return sqrt(squares / divisor);
  }
  bt_reduce_range range = bt_reduce_extent(x, n);
  terms.unit = fmax(fabs(range.low - center), fabs(range.high - center));
  if (isinf(p) || terms.unit == 0 || !isfinite(terms.unit)) return terms.unit;
  return terms.unit * pow(sum_of(terms, n) / divisor, 1 / p);
}

double bt_reduce_norm(const double *x, size_t n, double p) { return n == 0 ? 0 : distance(x, n, 0, p, 1); }

double bt_reduce_std(const double *x, size_t n) {
  double mean = bt_reduce_mean(x, n);
  return n < 2 || !isfinite(mean) ? NAN : distance(x, n, mean, 2, (double)(n - 1));
}

/* Moves the values below the bound to the front, without a branch, and returns their number. */
static size_t partition(double *x, size_t n, double bound) {
  size_t below = 0;
  for (size_t i = 0; i < n; i++) {
    double value = x[i];
    x[i] = x[below];
    x[below] = value;
    below += value < bound;
  }
  return below;
}

/* Quickselect: puts the value of rank k at x[k], with none larger before it. No value is NaN. */
static void select_rank(double *x, size_t n, size_t k) {
  uint64_t state = n;
  while (n > 1) {
    double drawn[3];
    for (int i = 0; i < 3; i++) {
      state = state * 6364136223846793005U + 1442695040888963407U;
      drawn[i] = x[(state >> 16) % n];
    }
    double pivot = fmax(fmin(drawn[0], drawn[1]), fmin(fmax(drawn[0], drawn[1]), drawn[2]));
    size_t below = partition(x, n, pivot);
    if (k < below) {
      n = below;
      continue;
    }
    if (below == 0) { /* the pivot is the least value: set its copies aside */
      below = pivot == INFINITY ? n : partition(x, n, nextafter(pivot, INFINITY));
      if (k < below) return;
    }
    x += below;
    n -= below;
    k -= below;
  }
}

double bt_reduce_median(double *x, size_t n) {
  if (isnan(bt_reduce_min(x, n))) return NAN;
  select_rank(x, n, n / 2);
  if (n % 2) return x[n / 2];
  return bt_reduce_mean((double[]){bt_reduce_max(x, n / 2), x[n / 2]}, 2);
}

double bt_reduce_quantile(const double *x, size_t n, double p) {
  if (n == 0 || isnan(x[n - 1])) return NAN;
  double rank = p * (double)(n - 1), share = rank - floor(rank);
  const double *low = x + (size_t)rank;
  if (share == 0) return low[0];
  double step = low[1] - low[0];
  return isfinite(step) ? low[0] + share * step : (1 - share) * low[0] + share * low[1];
}

void bt_reduce_running_sum(const double *x, size_t n, double *out) {
  bt_reduce_total total = {0, 0};
  for (size_t i = 0; i < n; i++) {
    bt_reduce_add(&total, x[i]);
    out[i] = value_of(total);
  }
}
