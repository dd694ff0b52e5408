#include "linalg/band.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "data/reduce.h"
#include "linalg/dense.h"

enum { BATCH = 512, AHEAD = 16 };

/* A's rows in order of their first column, by counting; then each row's first column. NULL without memory. */
static uint32_t *sort_rows(const bt_sparse *A) {
  uint32_t *order = calloc(2 * A->rows + A->cols + 2, sizeof *order);
  if (!order) return NULL;
  bt_advise_large(order, 2 * A->rows * sizeof *order);
  uint32_t *first = order + A->rows, *next = first + A->rows;
#pragma omp parallel for if (A->rows > 50000)
  for (size_t i = 0; i < A->rows; i++) {
    size_t width = 0;
    first[i] = (uint32_t)bt_row_span(A, i, &width);
  }
  for (size_t i = 0; i < A->rows; i++) next[first[i] + 1]++;
  for (size_t j = 0; j < A->cols; j++) next[j + 1] += next[j];
  for (size_t i = 0; i < A->rows; i++) order[next[first[i]]++] = (uint32_t)i;
  return order;
}

#define INLINE static inline __attribute__((always_inline))

INLINE void rotate(double *restrict kept, double *restrict row, size_t n, double c, double s) {
#pragma GCC unroll 4
  for (size_t k = 0; k < n; k++) {
    double a = kept[k], b = row[k];
    kept[k] = c * a + s * b;
    row[k] = c * b - s * a;
  }
}

/* Rotates a row that starts at column `first` into the triangle. No earlier row started later, so nothing
 * fills in beyond its own span. What is left of its right side stays in `right`. */
INLINE void absorb(bt_array *R, bt_array *top, size_t width, size_t first, double *restrict row,
                   double *restrict right, double *turns) {
#pragma GCC unroll 4
  for (size_t k = 0; k < width; k++) {
    if (row[k] == 0 || first + k >= R->cols) continue; /* an infinite weight makes even the padding NaN */
    double *kept = R->data + (first + k) * width, square = kept[0] * kept[0] + row[k] * row[k];
    if (square < DBL_MIN) continue;
    double length = sqrt(square),
           inverse = length * (1 / square); /* the root and the quotient overlap in time */
    double c = kept[0] * inverse, s = row[k] * inverse;
    kept[0] = length;
    if (turns) {
      turns[2 * k] = c;
      turns[2 * k + 1] = s;
    }
    rotate(kept + 1, row + k + 1, width - k - 1, c, s);
    rotate(bt_column(top, first + k), right, top->rows, c, s);
  }
}

/* `row` is scratch for `width` numbers. */
INLINE void add_row(const bt_sparse *A, size_t i, double factor, size_t width, double *row, bt_array *R,
                    bt_array *top, double *right, double *turns) {
  size_t span = 0, first = bt_row_span(A, i, &span);
  for (size_t k = 0; k < width; k++) row[k] = 0;
  for (size_t k = A->start[i]; k < A->start[i + 1]; k++)
    row[(size_t)A->column[k] - first] = factor * A->value[k];
  absorb(R, top, width, first, row, right, turns);
}

static inline void prefetch_row(const bt_sparse *A, const bt_array *B, const uint32_t *order) {
  size_t far = order[(size_t)2 * AHEAD], near = order[AHEAD];
  __builtin_prefetch(A->start + far);
  __builtin_prefetch(A->column + A->start[near]);
  __builtin_prefetch(A->value + A->start[near]);
  __builtin_prefetch(A->value + A->start[near + 1] - 1);
  if (B->cols > 0) __builtin_prefetch(B->data + near);
}

bt_status bt_band_qr(const bt_sparse *A, const bt_array *B, const double *scale, bt_array *R, bt_array *top,
                     bt_array *rest, double *turns, bt_array *left) {
  size_t q = B->cols, held = 0;
  uint32_t *order = sort_rows(A);
  double *row = malloc((R->rows + (BATCH + 1) * q) * sizeof *row);
  bt_status status = order && row ? BT_OK : BT_NO_MEMORY;
  for (size_t at = 0; at < A->rows && status == BT_OK; at++) {
    double *right = row + R->rows, *batch = right + q;
    if (at + (size_t)2 * AHEAD < A->rows) prefetch_row(A, B, order + at);
    size_t i = order[at];
    double factor = scale ? scale[i] : 1, cubic[4], *turn = turns ? turns + 2 * R->rows * i : NULL;
    for (size_t j = 0; j < q; j++) right[j] = factor * bt_column(B, j)[i];
    if (R->rows == 4) /* a cubic spline's width, as a constant that the compiler can unroll */
      add_row(A, i, factor, 4, cubic, R, top, right, turn);
    else
      add_row(A, i, factor, R->rows, row, R, top, right, turn);
    for (size_t j = 0; j < q; j++) batch[held + j * BATCH] = right[j];
    for (size_t j = 0; left && j < q; j++) bt_column(left, j)[i] = right[j];
    if (++held < BATCH && at + 1 < A->rows) continue;
    status = bt_fold_rows(rest, batch, held, BATCH);
    held = 0;
  }
  free(order);
  free(row);
  return status;
}

/* A turn that was skipped has both its cosine and its sine 0. */
void bt_band_turn(const bt_array *turns, const double *starts, bool back, double *top, double *rows) {
  size_t width = turns->rows / 2, n = turns->cols;
  for (size_t at = 0; at < n; at++) {
    size_t i = back ? n - 1 - at : at;
    const double *turn = bt_column(turns, i);
    double *kept = top + (size_t)starts[i] - 1, value = rows[i];
    for (size_t step = 0; step < width; step++) {
      size_t k = back ? width - 1 - step : step;
      double c = turn[2 * k], s = turn[2 * k + 1];
      if (c != 0 || s != 0) rotate(kept + k, &value, 1, c, back ? -s : s);
    }
    rows[i] = value;
  }
}

/* Pivots are multiplied together for as long as the product stays far inside a double's range. */
double bt_band_logdet(const bt_array *R) {
  const double range = 1e100;
  bt_reduce_total total = {0, 0};
  double product = 1;
  for (size_t j = 0; j < R->cols; j++) {
    product *= bt_column(R, j)[0];
    if (product < range && product > 1 / range) continue;
    bt_reduce_add(&total, log(product));
    product = 1;
  }
  return 2 * (total.sum + total.error + log(product));
}

/* The entry of R that joins x[j] to the one solved for k steps before it. */
INLINE double link_of(const bt_array *R, size_t width, bool transpose, size_t j, size_t k) {
  return R->data[(transpose ? j - k : j) * width + k];
}

/* The last few entries stay in registers, and are taken last, so each waits for one product and one sum. */
INLINE void solve_either(const bt_array *R, size_t width, bool transpose, double *x) {
  enum { HELD = 3 };
  double recent[HELD + 1] = {0};
  for (size_t done = 0; done < R->cols; done++) {
    const size_t j = transpose ? done : R->cols - 1 - done;
    const double inverse = 1 / R->data[j * width];
    double sum = x[j];
    for (size_t k = bt_min(width - 1, done); k > HELD; k--)
      sum -= link_of(R, width, transpose, j, k) * x[transpose ? j - k : j + k];
    sum *= inverse;
#pragma GCC unroll 3
    for (size_t k = HELD; k > 0; k--)
      if (k < width && k <= done) sum -= link_of(R, width, transpose, j, k) * inverse * recent[k];
    recent[0] = x[j] = sum;
#pragma GCC unroll 3
    for (size_t k = HELD; k > 0; k--) recent[k] = recent[k - 1];
  }
}

INLINE void solve_width(const bt_array *R, size_t width, bool transpose, double *x) {
  if (transpose) return solve_either(R, width, true, x);
  solve_either(R, width, false, x);
}

static void solve_column(const bt_array *R, bool transpose, double *x) {
  if (R->rows == 3) return solve_width(R, 3, transpose, x); /* the usual widths, as constants */
  if (R->rows == 4) return solve_width(R, 4, transpose, x);
  solve_width(R, R->rows, transpose, x);
}

void bt_band_solve(const bt_array *R, bool transpose, bt_array *B) {
#pragma omp parallel for if (B->cols > 1 && bt_count(R) * B->cols > 50000)
  for (size_t j = 0; j < B->cols; j++) solve_column(R, transpose, bt_column(B, j));
}

/* U U' is the covariance of w consecutive entries of R^-1 (white noise); U is upper triangular, by columns.
 * This moves the window back to start at entry j. Carrying the root, and not the covariance as Takahashi's
 * recurrence does, keeps the digits that neighbouring entries of a very smooth function share. */
static void move_window(const bt_array *R, size_t j, double *U, size_t w) {
  double *last = U + (w - 1) * w;
  for (size_t k = w - 1; k-- > 0;) {
    double *column = U + k * w, length = sqrt(column[k] * column[k] + last[k] * last[k]);
    if (length > 0) rotate(column, last, k + 1, column[k] / length, last[k] / length);
  }
  const double *r = bt_column(R, j), inverse = 1 / r[0];
  for (size_t k = w - 1; k > 0; k--) {
    const double *old = U + (k - 1) * w;
    double sum = 0;
    for (size_t i = 0; i < k; i++) {
      U[i + 1 + k * w] = old[i];
      if (i + 1 < R->rows) sum += r[i + 1] * old[i];
    }
    U[k * w] = -sum * inverse;
  }
  U[0] = inverse;
}

static double window_form(const bt_sparse *A, size_t i, size_t first, const double *U, size_t w) {
  double total = 0;
  for (size_t j = 0; j < w; j++) {
    double sum = 0;
    for (size_t k = A->start[i]; k < A->start[i + 1]; k++)
      sum += A->value[k] * U[(size_t)A->column[k] - first + j * w];
    total += sum * sum;
  }
  return total;
}

bt_status bt_band_forms(const bt_array *R, const bt_sparse *A, size_t width, double *out) {
  uint32_t *order = sort_rows(A);
  double *U = calloc(width * width, sizeof *U);
  bt_status status = order && U ? BT_OK : BT_NO_MEMORY;
  for (size_t at = A->rows, j = R->cols; status == BT_OK && at-- > 0; status = bt_poll()) {
    size_t i = order[at], first = order[A->rows + i];
    while (j > first) move_window(R, --j, U, width);
    out[i] = window_form(A, i, first, U, width);
  }
  free(order);
  free(U);
  return status;
}
