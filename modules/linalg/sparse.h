/* Sparse matrices, stored by rows. A row holds each column at most once, in any order. The matrix does not
 * own its storage. */
#ifndef BT_SPARSE_H
#define BT_SPARSE_H

#include <stdint.h>

#include "base/array.h"
#include "base/sizes.h"
#include "base/status.h"

typedef struct {
  size_t rows, cols;
  size_t *start; /* row i is the entries from start[i] up to start[i + 1] */
  int32_t *column;
  double *value;
  size_t run; /* if not 0, every row is that many consecutive columns in ascending order */
} bt_sparse;

static inline size_t bt_entries(const bt_sparse *A) { return A->start[A->rows]; }

/* `factor` times a matrix, placed with its first entry at (row, col). */
typedef struct {
  const bt_sparse *matrix;
  size_t row, col;
  double factor;
} bt_placed;

/* Where each row of A B starts, and where the last ends. */
bt_status bt_sparse_product_starts(const bt_sparse *A, const bt_sparse *B, size_t *start);

/* out = A diag(w) B, given those starts. w may be NULL. */
bt_status bt_sparse_product(const bt_sparse *A, const double *w, const bt_sparse *B, bt_sparse *out);

/* out = the sum of the placed matrices, which are sorted by row. It runs twice: first with out->column NULL,
 * to set `*entries`, then to fill `out`. `slot` is scratch for out->cols items, or NULL for a single matrix,
 * and `active` for `count`. */
void bt_sparse_join(const bt_placed *parts, size_t count, size_t *slot, size_t *active, bt_sparse *out,
                    size_t *entries);

void bt_sparse_transpose(const bt_sparse *A, bt_sparse *out);

/* The rows at the indices, which count from 1. */
void bt_sparse_take_rows(const bt_sparse *A, const double *indices, bt_sparse *out);

/* Y = A X, or A'X */
void bt_sparse_apply(const bt_sparse *A, bool transpose, const bt_array *X, bt_array *Y);

/* Y = X A */
void bt_sparse_apply_right(const bt_array *X, const bt_sparse *A, bt_array *Y);

/* H += M' diag(w) M, where M is the placed matrices side by side; they share no column. w may be NULL. */
bt_status bt_sparse_gram(const bt_placed *parts, size_t count, const double *w, bt_array *H);

/* The least column of a row (0 if it is empty), and through `width` the span from there to its last. */
static inline size_t bt_row_span(const bt_sparse *A, size_t i, size_t *width) {
  if ((*width = A->run) > 0) return (size_t)A->column[i * A->run];
  int32_t least = INT32_MAX, most = -1;
  for (size_t k = A->start[i]; k < A->start[i + 1]; k++) {
    least = A->column[k] < least ? A->column[k] : least;
    most = A->column[k] > most ? A->column[k] : most;
  }
  *width = most < 0 ? 0 : (size_t)(most - least) + 1;
  return most < 0 ? 0 : (size_t)least;
}

#endif
