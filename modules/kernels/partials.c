/* Partial derivatives of a radial function. With F_j = (1/r d/dr)^j G, that of the orders m is
 *
 *     sum over k <= m / 2 of  F_(|m| - |k|)  prod_i  m_i! / (k_i! (m_i - 2 k_i)! 2^k_i)  u_i^(m_i - 2 k_i).
 */
#include <string.h>

#include "kernels/functionals.h"

/* Pairs below which starting the threads costs more than it saves. */
enum { THREADED_PAIRS = 20000 };

static void radial(const bt_kernel *kernel, int j, double *squares, size_t n) {
  if (j == 0)
    kernel->profile->value(kernel, squares, n);
  else if (j == 1)
    kernel->profile->slope(kernel, squares, n);
  else
    kernel->profile->higher(kernel, j, squares, n);
}

/* The ways to pick k pairs among m things. */
static double pairings(int m, int k) {
  double count = 1;
  for (int i = 0; i < k; i++) count *= (m - 2.0 * i) * (m - 2.0 * i - 1) / (2.0 * (i + 1));
  return count;
}

static bool next_term(const bt_partial *partial, int *k) {
  for (size_t axis = 0; axis < partial->count; axis++) {
    if (2 * ++k[axis] <= partial->order[axis]) return true;
    k[axis] = 0;
  }
  return false;
}

void bt_partial_values(const bt_kernel *kernel, const bt_partial *partial, const double *const *gaps,
                       double *squares, size_t n) {
  if (partial->total == 0) {
    radial(kernel, 0, squares, n);
    return;
  }
  _Alignas(64) double term[BT_KERNEL_CHUNK], sum[BT_KERNEL_CHUNK];
  int k[BT_MOST_MIXED] = {0};
  memset(sum, 0, n * sizeof *sum);
  do {
    int j = partial->total;
    double count = 1;
    for (size_t axis = 0; axis < partial->count; axis++) {
      j -= k[axis];
      count *= pairings(partial->order[axis], k[axis]);
    }
    memcpy(term, squares, (n + 7) / 8 * 8 * sizeof *term);
    radial(kernel, j, term, n);
    for (size_t axis = 0; axis < partial->count; axis++)
      for (int times = 2 * k[axis]; times < partial->order[axis]; times++) {
#pragma omp simd
        for (size_t i = 0; i < n; i++) term[i] *= gaps[axis][i];
      }
#pragma omp simd
    for (size_t i = 0; i < n; i++) sum[i] += count * term[i];
  } while (next_term(partial, k));
  memcpy(squares, sum, n * sizeof *sum);
}

static void add_chunk(const bt_pairs *pairs, size_t first, size_t n, size_t j) {
  const bt_array *X = pairs->first.points, *Y = pairs->second.points;
  _Alignas(64) double G[BT_KERNEL_CHUNK] = {0};
  double components[BT_MOST_MIXED][BT_KERNEL_CHUNK];
  const double *gaps[BT_MOST_MIXED];
  for (size_t k = 0; k < BT_MOST_MIXED; k++) gaps[k] = components[k];
  for (size_t k = 0; k < pairs->partial.count; k++) {
    const double *x = bt_column(X, pairs->partial.axis[k]) + first,
                 y = bt_column(Y, pairs->partial.axis[k])[j];
#pragma omp simd
    for (size_t i = 0; i < n; i++) components[k][i] = x[i] - y;
  }
  BT_SIMD(bt_kernel_loop)->squares(X, first, n, Y->data + j, Y->rows, G);
  bt_partial_values(&pairs->kernel, &pairs->partial, gaps, G, n);
  for (size_t i = 0; i < n; i++)
    if (bt_pair_wanted(pairs, first + i, j)) bt_add_pair(pairs, first + i, j, G[i]);
}

bt_status bt_add_partials(const bt_pairs *pairs) {
  const size_t m = pairs->first.points->rows, n = pairs->second.points->rows;
#pragma omp parallel for schedule(guided, 8) if (m * n > THREADED_PAIRS)
  for (size_t j = 0; j < n; j++)
    for (size_t first = 0; first < m && !bt_interrupted; first += BT_KERNEL_CHUNK) {
      const size_t count = bt_min(m - first, BT_KERNEL_CHUNK);
      if (bt_pair_wanted(pairs, first + count - 1, j)) add_chunk(pairs, first, count, j); /* the rows rise */
    }
  return bt_poll();
}
