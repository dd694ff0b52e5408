/* Conjugate gradients within an orthant, on a copy B of some compressed columns. From y0 it minimizes
 *
 *     1/2 |B (y - y0)|^2 + sum_s (slope_s (y - y0)_s + 1/2 ridge_s (y - y0)_s^2 + lambda_s |y_s|).
 *
 * The slopes are exact, so single precision in B and B (y - y0) is an error only in the move. Each column's
 * squares and its ridge add up to 1, and the unit of y makes the data's norm about 1. */
#ifndef BT_LASSO_SWEEPS_H
#define BT_LASSO_SWEEPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BT_MOST_PARTS = 8 };

typedef struct {
  const int32_t *row;
  const float *value;
  size_t entries;
  double gain;                /* the factor of those entries in B */
  double common;              /* its part along a vector of norm 1 that many columns share */
  double start, slope, ridge; /* the first is y0 */
  double above, below;        /* lambda on each side of zero; infinite on one that is closed */
} bt_coordinate;

typedef struct {
  size_t rows, count;
  bt_coordinate *coordinates;
  double *y;            /* which starts as y0 */
  float *moved;         /* B (y - y0), by row */
  double *by_column;    /* scratch for 3 count numbers */
  int32_t *packed_rows; /* and for as many entries as B has */
  float *packed_values;
  float *by_row; /* and for BT_MOST_PARTS times the rows */
} bt_sweeps;

/* Of the optimality conditions: the largest, and their sum with the factors |y|. */
typedef struct {
  double largest, sum;
} bt_violations;

/* Steps until the violations are within the goal, or that share of the first ones, or
 * down to the rounding of the move. Returns the number of
 * steps, which stop at about `most`. */
size_t bt_sweeps_run(const bt_sweeps *self, bt_violations goal, double share, size_t most);

#endif
