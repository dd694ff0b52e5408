/* Gustavson's product of sparse matrices, with the rows shared out among the threads. */
#include <stdlib.h>
#include <string.h>

#include "linalg/sparse.h"

/* Entries of A from which threads pay; rows that a thread takes at once; how far ahead B's rows are fetched.
 */
enum { THREADED_ENTRIES = 20000, STRETCH = 64, AHEAD = 4 };

static inline void fetch_ahead(const bt_sparse *A, const bt_sparse *B, size_t k, bool values) {
  if (k + 2 * (size_t)AHEAD >= bt_entries(A)) return;
  __builtin_prefetch(B->start + A->column[k + 2 * (size_t)AHEAD]);
  const size_t first = B->start[A->column[k + AHEAD]];
  __builtin_prefetch(B->column + first);
  if (!values) return;
  __builtin_prefetch(B->value + first);
  __builtin_prefetch(B->value + first + 8);
}

/* last[j] is one more than the last row that had column j. */
static size_t count_row(const bt_sparse *A, const bt_sparse *B, size_t i, uint32_t *last) {
  size_t count = 0;
  for (size_t k = A->start[i]; k < A->start[i + 1]; k++) {
    fetch_ahead(A, B, k, false);
    for (size_t l = B->start[A->column[k]], end = B->start[A->column[k] + 1]; l < end; l++) {
      count += last[B->column[l]] != i + 1;
      last[B->column[l]] = (uint32_t)i + 1;
    }
  }
  return count;
}

bt_status bt_sparse_product_starts(const bt_sparse *A, const bt_sparse *B, size_t *start) {
  bool enough = true;
#pragma omp parallel reduction(&& : enough) if (bt_entries(A) > THREADED_ENTRIES)
  {
    uint32_t *last = calloc(B->cols + 1, sizeof *last);
    enough = last != NULL;
#pragma omp for schedule(dynamic, STRETCH)
    for (size_t i = 0; i < A->rows; i++) start[i + 1] = last ? count_row(A, B, i, last) : 0;
    free(last);
  }
  start[0] = 0;
  for (size_t i = 0; i < A->rows; i++) start[i + 1] += start[i];
  return enough ? BT_OK : BT_NO_MEMORY;
}

/* What a thread keeps for each column of the product. */
typedef struct {
  double sum;
  uint32_t last;  /* as in count_row */
  int32_t listed; /* not this column's, but the row's next in the order of first use */
} column_state;

static void fill_row(const bt_sparse *A, const double *w, const bt_sparse *B, size_t i, column_state *state,
                     bt_sparse *out) {
  size_t count = 0;
  for (size_t k = A->start[i]; k < A->start[i + 1]; k++) {
    fetch_ahead(A, B, k, true);
    const double factor = w ? w[A->column[k]] * A->value[k] : A->value[k];
    for (size_t l = B->start[A->column[k]], end = B->start[A->column[k] + 1]; l < end; l++) {
      column_state *own = state + B->column[l];
      state[count].listed = B->column[l];
      count += own->last != i + 1;
      own->last = (uint32_t)i + 1;
      own->sum += factor * B->value[l];
    }
  }
  for (size_t c = 0; c < count; c++) {
    out->column[out->start[i] + c] = state[c].listed;
    out->value[out->start[i] + c] = state[state[c].listed].sum;
    state[state[c].listed].sum = 0;
  }
}

bt_status bt_sparse_product(const bt_sparse *A, const double *w, const bt_sparse *B, bt_sparse *out) {
  bool enough = true;
#pragma omp parallel reduction(&& : enough) if (bt_entries(A) > THREADED_ENTRIES)
  {
    column_state *state = calloc(B->cols + 1, sizeof *state);
    enough = state != NULL;
#pragma omp for schedule(dynamic, STRETCH)
    for (size_t i = 0; i < A->rows; i++)
      if (state) fill_row(A, w, B, i, state, out);
    free(state);
  }
  return enough ? BT_OK : BT_NO_MEMORY;
}
