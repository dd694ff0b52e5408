/* All that the lasso does with its matrix, as a table of loops for each way to store one. They read columns
 * where they lie, through lists of indices from 0. */
#ifndef BT_LASSO_COLUMNS_H
#define BT_LASSO_COLUMNS_H

#include <stdint.h>

#include "base/array.h"
#include "base/simd.h"

typedef struct bt_column_loops bt_column_loops;

typedef struct {
  size_t rows, cols;
  const bt_column_loops *loops;
  const double *value;
  const size_t *start; /* if compressed, column j is the values from start[j] up to start[j + 1] */
  const int32_t *row;
} bt_columns;

/* A copy in 16 bits, which is read four times as quickly: column j is about step[j] times its `level`. */
typedef struct {
  int16_t *level;
  double *step, *length; /* the latter is its norm */
  float *vector;         /* scratch for a column */
} bt_sketch;

/* Columns in numbered slots, of which the `count` listed are new. Those from `settled` on all are. */
typedef struct {
  const size_t *column, *listed;
  size_t members, count, settled;
  double *scratch; /* for a column */
} bt_seating;

struct bt_column_loops {
  /* The root of the sum of w x^2, for each column x. */
  void (*norms)(const bt_columns *A, const double *w, double *norms);
  /* y = the sum over the listed j of z_j times column j */
  void (*combine)(const bt_columns *A, const size_t *listed, size_t count, const double *z, double *y);
  /* c_j = column j times u, for each listed j */
  void (*correlate)(const bt_columns *A, const size_t *listed, size_t count, const double *u, double *c);
  /* G[s + lead t] = the weighted product of the columns in slots s and t, for each listed t and each s that
   * is settled or at most t. Ctrl-C leaves it unfinished. */
  void (*gram)(const bt_columns *A, const double *w, const bt_seating *seats, double *G, size_t lead);
  /* This and the next are NULL for compressed columns. */
  void (*sketch)(const bt_columns *A, const bt_sketch *sketch);
  /* As correlate, but c_j is off by at most step[j] times the number returned */
  double (*estimate)(const bt_columns *A, const bt_sketch *sketch, const size_t *listed, size_t count,
                     const double *u, double *c);
};

BT_SIMD_DECLARE(bt_column_loops, bt_dense_columns);
extern const bt_column_loops bt_sparse_columns;

/* A compressed column times u. */
double bt_column_dot(const bt_columns *A, size_t j, const double *u);

#endif
