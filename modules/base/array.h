/* A vector or matrix of doubles. Matrices are stored by columns, as LAPACK wants them, so that each
 * coordinate of a set of sites is contiguous. The array does not own its data. */
#ifndef BT_ARRAY_H
#define BT_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  size_t rows, cols; /* a vector has one column */
  bool is_matrix;
  double *data;
} bt_array;

static inline size_t bt_count(const bt_array *a) { return a->rows * a->cols; }

static inline double *bt_column(const bt_array *a, size_t j) { return a->data + j * a->rows; }

#endif
