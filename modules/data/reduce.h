/* Reductions of n values. A NaN among them makes the result NaN, and so does n = 0 where there is no
 * natural answer. Sums are compensated, and do not depend on the number of threads. */
#ifndef BT_DATA_REDUCE_H
#define BT_DATA_REDUCE_H

#include <stddef.h>

#include "base/simd.h"

double bt_reduce_sum(const double *x, size_t n);
double bt_reduce_mean(const double *x, size_t n);
double bt_reduce_std(const double *x, size_t n); /* with n - 1 */
double bt_reduce_min(const double *x, size_t n);
double bt_reduce_max(const double *x, size_t n);
double bt_reduce_dot(const double *x, const double *y, size_t n);

/* |x|'|y| */
double bt_reduce_magnitude(const double *x, const double *y, size_t n);

/* The largest |x| / size, where a size of 0 counts as 1; 0 of nothing. */
double bt_reduce_largest_share(const double *x, const double *sizes, size_t n);

/* For p >= 1, or infinite. It overflows or underflows only if the result does. */
double bt_reduce_norm(const double *x, size_t n, double p);

/* Reorders x. */
double bt_reduce_median(double *x, size_t n);

/* Of sorted values, with any NaN last: the line through them at rank p (n - 1), for p from 0 to 1. */
double bt_reduce_quantile(const double *x, size_t n, double p);

/* out[i] = x[0] + ... + x[i] */
void bt_reduce_running_sum(const double *x, size_t n, double *out);

/* The terms of a sum: x, x y, |x y|, or |(x - center) / unit|^p. */
typedef struct {
  enum { BT_TERMS_VALUES, BT_TERMS_PRODUCTS, BT_TERMS_MAGNITUDES, BT_TERMS_POWERS } kind;
  const double *x, *y;
  double center, unit, p;
} bt_reduce_terms;

/* A sum and the rounding errors made on the way to it. */
typedef struct {
  double sum, error;
} bt_reduce_total;

typedef struct {
  double low, high;
} bt_reduce_range;

/* Knuth's two-sum. */
static inline void bt_reduce_add(bt_reduce_total *total, double term) {
  double sum = total->sum + term, taken = sum - total->sum;
  total->error += (total->sum - (sum - taken)) + (term - taken);
  total->sum = sum;
}

typedef struct {
  bt_reduce_total (*total)(const bt_reduce_terms *terms, size_t start, size_t end);
  bt_reduce_range (*range)(const double *x, size_t n); /* n > 0 */
  double (*largest_share)(const double *x, const double *sizes, size_t n);
} bt_reduce_kernels;

BT_SIMD_DECLARE(bt_reduce_kernels, bt_reduce_table);

/* The least and the greatest value in one pass. */
bt_reduce_range bt_reduce_extent(const double *x, size_t n);

#endif
