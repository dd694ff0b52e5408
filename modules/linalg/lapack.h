/* What the callers of the BLAS and LAPACK share. */
#ifndef BT_LAPACK_H
#define BT_LAPACK_H

#include <cblas.h>
#include <lapack.h>
#include <omp.h>
#include <stdlib.h>

#include "base/array.h"

/* A leading dimension, which must be at least 1 even for an empty matrix. */
static inline int bt_lead(const bt_array *A) { return A->rows ? (int)A->rows : 1; }

static inline double *bt_at(const bt_array *A, size_t i, size_t j) { return A->data + i + j * A->rows; }

static inline double *bt_scratch(size_t count) { return malloc((count + 1) * sizeof(double)); }

static inline void bt_restore_threads(const int *count) { omp_set_num_threads(*count); }

static inline int bt_limit_threads(double work) {
  int count = omp_get_max_threads();
  if (work < 4e6) omp_set_num_threads(1);
  return count;
}

/* Keeps the BLAS on one thread until the end of the block, if the floating-point operations are few. Left to
 * itself it wakes the others for the smallest triangular products. */
#define BT_THREADS_FOR(work)                                                                                 \
  __attribute__((cleanup(bt_restore_threads), unused)) const int threads_before = bt_limit_threads(work)

/* The operations of a product of m by n and n by k. */
static inline double bt_work(size_t m, size_t n, size_t k) { return 2 * (double)m * (double)n * (double)k; }

#endif
