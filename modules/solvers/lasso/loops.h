/* The lasso's inner loops. They read columns of A where they lie, through lists of indices from 0. */
#ifndef BT_LASSO_LOOPS_H
#define BT_LASSO_LOOPS_H

#include "base/array.h"
#include "base/simd.h"

typedef struct {
  /* y += factor x */
  void (*add)(double *y, double factor, const double *x, size_t n);
  /* The root of the sum of w x^2, for each column x. */
  void (*norms)(const bt_array *A, const double *w, double *norms);
  /* y += the sum over the listed j of z_j times column j */
  void (*combine)(const bt_array *A, const size_t *listed, size_t count, const double *z, double *y);
  /* G[s + lead t] = the weighted product of A's columns column[s] and column[t], for each s < members and
   * each t among the `count` listed. Ctrl-C leaves it unfinished. */
  void (*gram)(const bt_array *A, const double *w, const size_t *column, size_t members, const size_t *listed,
               size_t count, double *G, size_t lead);
} bt_lasso_kernels;

BT_SIMD_DECLARE(bt_lasso_kernels, bt_lasso_loops);

#endif
