#include "linalg/algebra.h"

#include <float.h>
#include <lapack.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "base/threads.h"
#include "data/reduce.h"

/* `count` doubles and then `integers` of LAPACK's integers, in one block. */
static double *workspace(double count, size_t integers) {
  return count < INT_MAX ? malloc((size_t)count * sizeof(double) + integers * sizeof(lapack_int)) : NULL;
}

/* LAPACK answers a query for its working space in 32-bit arithmetic, which wraps round without a word. So an
 * answer counts only if `bound`, which exceeds every sum on the way to it, fits. */
static double trusted(double answer, double bound) {
  return bound < INT_MAX && answer >= 1 ? answer : INFINITY;
}

/* At least what a blocked routine asks for each row or column: twice its block. */
static const double PER_LINE = 64;

static void scale_rows(bt_array *a, size_t rows, const double *factors) {
  for (size_t j = 0; j < a->cols; j++)
    for (size_t i = 0; i < rows; i++) bt_column(a, j)[i] *= factors[i];
}

static void scale_columns(bt_array *a, const double *factors) {
  for (size_t j = 0; j < a->cols; j++)
    for (size_t i = 0; i < a->rows; i++) bt_column(a, j)[i] *= factors[j];
}

/* A power of two, so that scaling by it rounds nothing. */
static double reciprocal_scale(double size) { return size >= DBL_MIN ? ldexp(1, -ilogb(size)) : 1; }

static void equilibrate_rows(bt_array *a, bt_array *b, double *factors) {
  for (size_t i = 0; i < a->rows; i++) factors[i] = 0;
  for (size_t j = 0; j < a->cols; j++)
    for (size_t i = 0; i < a->rows; i++) {
      double size = fabs(bt_column(a, j)[i]);
      factors[i] = size > factors[i] ? size : factors[i];
    }
  for (size_t i = 0; i < a->rows; i++) factors[i] = reciprocal_scale(factors[i]);
  scale_rows(a, a->rows, factors);
  scale_rows(b, a->rows, factors);
}

static void equilibrate_columns(bt_array *a, double *factors) {
  for (size_t j = 0; j < a->cols; j++)
    factors[j] = reciprocal_scale(bt_reduce_norm(bt_column(a, j), a->rows, INFINITY));
  scale_columns(a, factors);
}

static bt_status solve_square(bt_array *a, bt_array *b) {
  lapack_int n = (lapack_int)a->rows, sides = (lapack_int)b->cols, info;
  double *work = workspace(4.0 * n, 2 * a->rows), rcond = 0;
  if (!work) return BT_NO_MEMORY;
  lapack_int *pivots = (lapack_int *)(work + 4 * a->rows);
  double norm = 0;
  for (size_t j = 0; j < a->cols; j++) norm = fmax(norm, bt_reduce_norm(bt_column(a, j), a->rows, 1));
  LAPACK_dgetrf(&n, &n, a->data, &n, pivots, &info);
  if (info == 0) LAPACK_dgecon("1", &n, a->data, &n, &norm, &rcond, work, pivots + n, &info);
  if (info == 0) LAPACK_dgetrs("N", &n, &sides, a->data, &n, pivots, b->data, &n, &info);
  free(work);
  return info == 0 && rcond >= DBL_EPSILON ? BT_OK : BT_SINGULAR;
}

/* By QR or LQ. The rounding in the triangle grows with the length of the columns, and the threshold with it.
 */
static bt_status solve_oblong(bt_array *a, bt_array *b) {
  lapack_int m = (lapack_int)a->rows, n = (lapack_int)a->cols, order = m < n ? m : n;
  lapack_int sides = (lapack_int)b->cols, longer = (lapack_int)b->rows, size = -1, info;
  double wanted = 0, rcond = 0;
  LAPACK_dgels("N", &m, &n, &sides, a->data, &m, b->data, &longer, &wanted, &size, &info);
  wanted = fmax(trusted(wanted, PER_LINE * ((double)order + sides)), 3.0 * order);
  double *work = workspace(wanted, (size_t)order);
  if (!work) return BT_NO_MEMORY;
  size = (lapack_int)wanted;
  LAPACK_dgels("N", &m, &n, &sides, a->data, &m, b->data, &longer, work, &size, &info);
  if (info == 0)
    LAPACK_dtrcon("1", m > n ? "U" : "L", "N", &order, a->data, &m, &rcond, work, (lapack_int *)(work + size),
                  &info);
  free(work);
  return info == 0 && rcond >= DBL_EPSILON * sqrt(longer) ? BT_OK : BT_SINGULAR;
}

/* Scaling the rows would change a least-squares problem, and scaling the columns a least-norm one. */
bt_status bt_algebra_solve(bt_array *a, bt_array *b) {
  BT_THREADS_FOR(bt_work(a->rows, a->cols, bt_min(a->rows, a->cols) + b->cols));
  double *factors = workspace((double)(a->rows < a->cols ? a->rows : a->cols), 0);
  if (!factors) return BT_NO_MEMORY;
  bool by_rows = a->rows <= a->cols, by_columns = a->rows >= a->cols;
  if (by_rows) equilibrate_rows(a, b, factors);
  if (by_columns) equilibrate_columns(a, factors);
  bt_status status = by_rows && by_columns ? solve_square(a, b) : solve_oblong(a, b);
  if (by_columns) scale_rows(b, a->cols, factors);
  free(factors);
  return status;
}

/* The vectors take 3 k^2 for the bidiagonal problem, and k^2 for the triangle of a matrix so oblong that
 * dgesdd starts by QR. The blocks then run along the shorter side alone. */
static double svd_bound(size_t rows, size_t cols, bool vectors) {
  double k = (double)bt_min(rows, cols), longer = (double)(rows + cols) - k;
  bool oblong = longer >= floor(k * 11 / 6);
  double squares = vectors ? 3 + oblong : 0;
  return squares * k * k + PER_LINE * (oblong ? k : longer);
}

bool bt_algebra_svd_fits(size_t rows, size_t cols, bool vectors) {
  return svd_bound(rows, cols, vectors) < INT_MAX;
}

bt_status bt_algebra_svd(bt_array *a, double *u, double *s, double *vt) {
  BT_THREADS_FOR(bt_work(a->rows, a->cols, bt_min(a->rows, a->cols)));
  lapack_int m = (lapack_int)a->rows, n = (lapack_int)a->cols, k = m < n ? m : n, size = -1, info, unused;
  const char *job = u ? "S" : "N";
  double wanted = 0;
  LAPACK_dgesdd(job, &m, &n, a->data, &m, s, u, &m, vt, &k, &wanted, &size, &unused, &info);
  double *work = workspace(trusted(wanted, svd_bound(a->rows, a->cols, u)), 8 * (size_t)k);
  if (!work) return BT_NO_MEMORY;
  size = (lapack_int)wanted;
  LAPACK_dgesdd(job, &m, &n, a->data, &m, s, u, &m, vt, &k, work, &size, (lapack_int *)(work + size), &info);
  free(work);
  return info == 0 ? BT_OK : BT_NO_CONVERGENCE;
}

bool bt_algebra_is_symmetric(const bt_array *a) {
  double tolerance = sqrt(DBL_EPSILON) * bt_reduce_norm(a->data, bt_count(a), INFINITY);
  for (size_t j = 0; j < a->cols; j++)
    for (size_t i = 0; i < j; i++)
      if (fabs(bt_column(a, j)[i] - bt_column(a, i)[j]) > tolerance) return false;
  return true;
}

bt_status bt_algebra_eigenvalues(bt_array *a, double *values) {
  BT_THREADS_FOR(bt_work(a->rows, a->rows, a->rows));
  lapack_int n = (lapack_int)a->rows, size = -1, info;
  double wanted = 0;
  LAPACK_dsyev("N", "L", &n, a->data, &n, values, &wanted, &size, &info);
  double *work = workspace(trusted(wanted, PER_LINE * n), 0);
  if (!work) return BT_NO_MEMORY;
  size = (lapack_int)wanted;
  LAPACK_dsyev("N", "L", &n, a->data, &n, values, work, &size, &info);
  free(work);
  return info == 0 ? BT_OK : BT_NO_CONVERGENCE;
}
