/* A matrix that has the same taps in every row, each a column further on: the identity, differences, short
 * filters. Row i has tap k in column i + shift + k, where there is such a column. */
#ifndef BT_STENCIL_H
#define BT_STENCIL_H

#include <stddef.h>

#include "linalg/sparse.h"

typedef struct {
  size_t rows, cols, count;
  ptrdiff_t shift;
  double *taps;
} bt_stencil;

/* From `first` up to `last`. */
typedef struct {
  size_t first, last;
} bt_span;

/* Those of some rows in which tap k has a column. */
static inline bt_span bt_tap_rows(const bt_stencil *S, size_t k, bt_span among) {
  const ptrdiff_t offset = S->shift + (ptrdiff_t)k, end = (ptrdiff_t)S->cols - offset;
  const size_t last = end > 0 ? bt_min((size_t)end, among.last) : 0;
  const size_t first = -offset > (ptrdiff_t)among.first ? (size_t)-offset : among.first;
  return (bt_span){bt_min(first, last), last};
}

static inline size_t bt_tap_column(const bt_stencil *S, size_t k, size_t row) {
  return row + (size_t)S->shift + k;
}

/* Whether every row has all the taps. */
static inline bool bt_stencil_whole(const bt_stencil *S) {
  return S->shift >= 0 && S->rows + (size_t)S->shift + S->count <= S->cols + 1;
}

static inline bool bt_stencil_is_identity(const bt_stencil *S) {
  return S->rows == S->cols && S->count == 1 && S->shift == 0 && S->taps[0] == 1;
}

/* S', whose taps are written to `taps`. */
bt_stencil bt_stencil_transpose(const bt_stencil *S, double *taps);

size_t bt_stencil_entries(const bt_stencil *S);

/* Fills a sparse matrix of its size. */
void bt_stencil_store(const bt_stencil *S, bt_sparse *out);

/* y = S x + factor b. NULL stands for an x of ones, and for a b of zeros. */
void bt_stencil_apply(const bt_stencil *S, const double *x, double factor, const double *b, double *y);

#endif
