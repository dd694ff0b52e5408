#include "kernels/kernel.h"

#include <math.h>
#include <string.h>

#include "linalg/dense.h"

/* Pairs below which starting the threads costs more than it saves. */
enum { THREADED_PAIRS = 20000 };

/* From these sizes on, a fast sum repays its tree. In space, where it is less exact, fits by a dense solve
 * stay below them. */
enum { MANY_SITES = 600, MANY_CENTERS = 600, MANY_CENTERS_IN_SPACE = 5000, MANY_PAIRS = 100000000 };

const bt_profile *bt_find_profile(const char *name) {
  for (const bt_profile *profile = BT_SIMD(bt_profiles)->list; profile->name; profile++)
    if (strcmp(profile->name, name) == 0) return profile;
  return NULL;
}

void bt_kernel_values(const bt_kernel *kernel, const double *r, size_t n, double *out) {
#pragma omp parallel for if (n > THREADED_PAIRS)
  for (size_t first = 0; first < n; first += BT_KERNEL_CHUNK) {
    double G[BT_KERNEL_CHUNK] = {0};
    size_t count = bt_min(n - first, BT_KERNEL_CHUNK);
    for (size_t i = 0; i < count; i++) G[i] = r[first + i] * r[first + i];
    kernel->profile->value(kernel, G, count);
    memcpy(out + first, G, count * sizeof *G);
  }
}

void bt_kernel_column(const bt_kernel *kernel, const bt_array *X, size_t first, size_t last,
                      const bt_array *Y, size_t j, double *out) {
  const bt_kernel_loops *loops = BT_SIMD(bt_kernel_loop);
  _Alignas(64) double G[BT_KERNEL_CHUNK];
  for (size_t i = first; i < last; i += BT_KERNEL_CHUNK) {
    size_t count = bt_min(last - i, BT_KERNEL_CHUNK);
    loops->squares(X, i, count, Y->data + j, Y->rows, G);
    kernel->profile->value(kernel, G, count);
    memcpy(out + (i - first), G, count * sizeof *G);
  }
}

bt_status bt_kernel_matrix(const bt_kernel *kernel, const bt_array *X, const bt_array *Y, bool lower,
                           bt_array *G) {
#pragma omp parallel for schedule(guided, 4) if (bt_count(G) > THREADED_PAIRS)
  for (size_t k = 0; k < Y->rows; k++) {
    size_t j = Y->rows - 1 - k, first = lower ? j : 0; /* short columns first, to balance a triangle */
    if (!bt_interrupted) bt_kernel_column(kernel, X, first, X->rows, Y, j, bt_column(G, j) + first);
  }
  return bt_poll();
}

static bool all_moderate(const bt_array *X) {
  for (size_t i = 0; i < bt_count(X); i++)
    if (!(fabs(X->data[i]) < 1e150)) return false;
  return true;
}

bt_status bt_kernel_sum(const bt_kernel *kernel, const bt_array *X, const bt_array *C, const double *c,
                        bool gradient, bt_array *out) {
  if (X->cols <= 3 && X->rows >= MANY_SITES &&
      C->rows > (X->cols < 3 ? MANY_CENTERS : MANY_CENTERS_IN_SPACE) && X->rows * C->rows >= MANY_PAIRS &&
      all_moderate(X) && all_moderate(C)) {
    const bt_array sites = *X;
    bt_fast_sum *plan = NULL;
    bt_status status = bt_fast_sum_plan(kernel, gradient ? &sites : X, C, bt_full_order(X->cols), 1, &plan);
    if (status == BT_OK) status = bt_fast_sum_apply(plan, c, gradient, out);
    bt_fast_sum_release(plan);
    return status;
  }
  const bt_kernel_loops *loops = BT_SIMD(bt_kernel_loop);
#pragma omp parallel for schedule(guided, 8) if (X->rows > 1 && X->rows * C->rows > THREADED_PAIRS)
  for (size_t i = 0; i < X->rows; i++) {
    if (bt_interrupted) continue;
    if (gradient)
      loops->gradient(kernel, C, c, X->data + i, X->rows, out->data + i);
    else
      out->data[i] = loops->sum(kernel, C, c, X->data + i, X->rows);
  }
  return bt_poll();
}

/* Harbrecht, Peters and Schneider, "On the low-rank approximation by the pivoted Cholesky decomposition". */
bt_status bt_kernel_low_rank(const bt_kernel *kernel, const bt_array *X, double tolerance, bt_array *L,
                             double *diagonal, double *pivots, size_t *rank) {
  size_t n = X->rows;
  for (; *rank < L->cols && !bt_interrupted; ++*rank) {
    size_t pivot = 0;
    for (size_t i = 1; i < n; i++)
      if (diagonal[i] > diagonal[pivot]) pivot = i;
    if (!(diagonal[pivot] > tolerance)) break;
    double *column = bt_column(L, *rank), scale = 1 / sqrt(diagonal[pivot]);
    bt_kernel_column(kernel, X, 0, n, X, pivot, column);
    bt_subtract_columns(L, *rank, L->data + pivot, n, column);
#pragma omp simd
    for (size_t i = 0; i < n; i++) {
      column[i] *= scale;
      diagonal[i] -= column[i] * column[i];
    }
    diagonal[pivot] = 0;
    pivots[*rank] = (double)pivot + 1;
  }
  return bt_poll();
}
