#include "solvers/snap.h"

static size_t root_of(size_t *parent, size_t j) {
  while (parent[j] != j) j = parent[j] = parent[parent[j]];
  return j;
}

/* The places of a row's first entries that are not zero, up to three; returns how many. */
static size_t nonzeros(const bt_sparse *A, size_t i, size_t *at) {
  size_t count = 0;
  for (size_t k = A->start[i]; k < A->start[i + 1] && count < 3; k++)
    if (A->value[k] != 0) at[count++] = k;
  return count;
}

void bt_snap(const bt_sparse *A, const double *b, double *z, size_t *work) {
  size_t *parent = work, at[3];
  for (size_t j = 0; j < A->cols; j++) parent[j] = j;
  for (size_t i = 0; i < A->rows; i++)
    if (b[i] == 0 && nonzeros(A, i, at) == 2 && A->value[at[0]] == -A->value[at[1]]) {
      size_t first = root_of(parent, (size_t)A->column[at[0]]);
      parent[root_of(parent, (size_t)A->column[at[1]])] = first;
    }
  for (size_t i = 0; i < A->rows; i++)
    if (nonzeros(A, i, at) == 1) z[root_of(parent, (size_t)A->column[at[0]])] = b[i] / A->value[at[0]] + 0.0;
  for (size_t j = 0; j < A->cols; j++) z[j] = z[root_of(parent, j)];
}
