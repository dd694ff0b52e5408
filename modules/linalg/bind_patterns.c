/* linalg.patterns: sparse matrices made from a rule or from arrays, and back. */
#include <string.h>

#include "linalg/binding.h"

static void put(bt_sparse *A, size_t *count, size_t column, double value) {
  A->column[*count] = (int32_t)column;
  A->value[(*count)++] = value;
}

/* selection(indices, cols [, values]) -> row i has values[i], or 1, in column indices[i] */
static int l_selection(lua_State *L) {
  size_t cols = bt_opt_size(L, 2), count = 0;
  const bt_array *indices = bt_check_indices(L, 1, cols), *values = bt_opt_array(L, 3);
  size_t rows = bt_count(indices);
  BT_NEED(L, !values || bt_count(values) == rows);
  bt_sparse *A = bt_push_sparse(L, rows, cols, rows);
  for (size_t i = 0; i < rows; i++) {
    put(A, &count, (size_t)indices->data[i] - 1, values ? values->data[i] : 1);
    A->start[i + 1] = count;
  }
  return 1;
}

/* stencil(rows, cols, taps [, shift]) -> row i has the taps from column i + shift on, as far as they fit */
static int l_stencil(lua_State *L) {
  size_t rows = bt_opt_size(L, 1), cols = bt_opt_size(L, 2);
  const bt_array *taps = bt_check_array(L, 3);
  const ptrdiff_t shift = (ptrdiff_t)luaL_optinteger(L, 4, 0);
  BT_NEED(L, taps->rows > 0);
  memcpy(bt_push_stencil(L, rows, cols, taps->rows, shift)->taps, taps->data, taps->rows * sizeof(double));
  return 1;
}

/* taps(A) -> those of a stencil; nothing for any other operator */
static int l_taps(lua_State *L) {
  const bt_stencil *S = bt_test_stencil(L, 1);
  if (S) bt_push_copy(L, &(bt_array){S->count, 1, false, S->taps});
  return S != NULL;
}

/* kronecker(A, B) -> their Kronecker product: B's index runs fastest */
static int l_kronecker(lua_State *L) {
  const bt_sparse *A = bt_check_sparse(L, 1), *B = bt_check_sparse(L, 2);
  bt_sparse *K = bt_push_sparse(L, A->rows * B->rows, A->cols * B->cols, bt_entries(A) * bt_entries(B));
  size_t count = 0;
  for (size_t i = 0; i < K->rows; i++) {
    for (size_t a = A->start[i / B->rows]; a < A->start[i / B->rows + 1]; a++)
      for (size_t b = B->start[i % B->rows]; b < B->start[i % B->rows + 1]; b++)
        put(K, &count, (size_t)A->column[a] * B->cols + (size_t)B->column[b], A->value[a] * B->value[b]);
    K->start[i + 1] = count;
  }
  return 1;
}

/* gradient(points, steps, periodic) -> a row for each node of a grid and each axis, the axis running fastest,
 * and the node of each row. A row across the far edge is empty, unless that axis is periodic. */
static int l_gradient(lua_State *L) {
  const bt_array *points = bt_check_array(L, 1);
  size_t axes = bt_count(points), nodes = 1, count = 0;
  const double *steps = bt_check_numbers(L, 2, axes), *periodic = bt_check_numbers(L, 3, axes);
  for (size_t k = 0; k < axes; k++) nodes *= (size_t)points->data[k];
  size_t *at = memset(bt_push_block(L, axes, sizeof *at), 0, axes * sizeof *at);
  bt_sparse *A = bt_push_sparse(L, axes * nodes, nodes, 2 * axes * nodes);
  double *owner = bt_push_vector(L, axes * nodes)->data;
  for (size_t node = 0, row = 0; node < nodes; node++) {
    for (size_t k = 0, stride = 1; k < axes; k++, row++) {
      size_t n = (size_t)points->data[k];
      if (at[k] + 1 < n || (periodic[k] != 0 && n > 1)) {
        put(A, &count, node, -steps[k]);
        put(A, &count, at[k] + 1 < n ? node + stride : node - at[k] * stride, steps[k]);
      }
      A->start[row + 1] = count;
      owner[row] = (double)node + 1;
      stride *= n;
    }
    for (size_t k = 0; k < axes && ++at[k] == (size_t)points->data[k]; k++) at[k] = 0;
  }
  return 2;
}

/* row_kronecker(A, B) -> each row the Kronecker product of theirs: B's index runs fastest */
static int l_row_kronecker(lua_State *L) {
  const bt_sparse *A = bt_check_sparse(L, 1), *B = bt_check_sparse(L, 2);
  BT_NEED(L, A->rows == B->rows);
  size_t entries = 0;
  for (size_t i = 0; i < A->rows; i++)
    entries += (A->start[i + 1] - A->start[i]) * (B->start[i + 1] - B->start[i]);
  bt_sparse *K = bt_push_sparse(L, A->rows, A->cols * B->cols, entries);
  for (size_t i = 0; i < K->rows; i++)
    K->start[i + 1] = K->start[i] + (A->start[i + 1] - A->start[i]) * (B->start[i + 1] - B->start[i]);
#pragma omp parallel for if (entries > 100000)
  for (size_t i = 0; i < K->rows; i++) {
    size_t count = K->start[i];
    for (size_t a = A->start[i]; a < A->start[i + 1]; a++)
      for (size_t b = B->start[i]; b < B->start[i + 1]; b++)
        put(K, &count, (size_t)A->column[a] * B->cols + (size_t)B->column[b], A->value[a] * B->value[b]);
  }
  return 1;
}

/* from_dense(A [, share]) -> its entries that are not zero, or nil if they are more than that share of it */
static int l_from_dense(lua_State *L) {
  const bt_array *D = bt_check_array(L, 1);
  double share = luaL_optnumber(L, 2, 1);
  size_t entries = 0, count = 0;
  for (size_t j = 0; j < D->cols; j++) {
    for (size_t i = 0; i < D->rows; i++) entries += bt_column(D, j)[i] != 0;
    if ((double)entries > share * (double)bt_count(D)) return 0;
  }
  bt_sparse *A = bt_push_sparse(L, D->rows, D->cols, entries);
  A->run = entries == bt_count(D) ? D->cols : 0;
  for (size_t i = 0; i < D->rows; i++) {
    for (size_t j = 0; j < D->cols; j++)
      if (bt_column(D, j)[i] != 0) put(A, &count, j, bt_column(D, j)[i]);
    A->start[i + 1] = count;
  }
  return 1;
}

/* to_dense(A) -> a matrix */
static int l_to_dense(lua_State *L) {
  const bt_sparse *A = bt_check_sparse(L, 1);
  bt_array *D = bt_push_zeros(L, A->rows, A->cols, true);
  for (size_t i = 0; i < A->rows; i++)
    for (size_t k = A->start[i]; k < A->start[i + 1]; k++)
      bt_column(D, (size_t)A->column[k])[i] = A->value[k];
  return 1;
}

/* triplets(A) -> rows, columns, values: a vector each */
static int l_triplets(lua_State *L) {
  const bt_sparse *A = bt_check_sparse(L, 1);
  size_t n = bt_entries(A);
  double *rows = bt_push_vector(L, n)->data, *columns = bt_push_vector(L, n)->data;
  bt_push_copy(L, &(bt_array){n, 1, false, A->value});
  for (size_t i = 0; i < A->rows; i++)
    for (size_t k = A->start[i]; k < A->start[i + 1]; k++) {
      rows[k] = (double)i + 1;
      columns[k] = A->column[k] + 1;
    }
  return 3;
}

/* from_triplets(i, j, values, rows, cols) -> the matrix with those entries; repeats add */
static int l_from_triplets(lua_State *L) {
  size_t rows = bt_opt_size(L, 4), cols = bt_opt_size(L, 5);
  const bt_array *i = bt_check_indices(L, 1, rows), *j = bt_check_indices(L, 2, cols);
  const bt_array *values = bt_check_array(L, 3);
  size_t n = bt_count(values), count = 0;
  BT_NEED(L, bt_count(i) == n && bt_count(j) == n);
  size_t *slot = bt_push_block(L, cols, sizeof *slot); /* one past where each column was last written */
  bt_sparse *A = bt_push_sparse(L, rows, cols, n);
  memset(slot, 0, cols * sizeof *slot);
  memset(A->start, 0, (rows + 1) * sizeof *A->start);
  for (size_t k = 0; k < n; k++) A->start[(size_t)i->data[k] - 1]++;
  for (size_t row = 0; row < rows; row++) A->start[row + 1] += A->start[row];
  for (size_t k = n; k-- > 0;) {
    size_t at = --A->start[(size_t)i->data[k] - 1];
    put(A, &at, (size_t)j->data[k] - 1, values->data[k]);
  }
  for (size_t row = 0, k = 0; row < rows; row++)
    for (A->start[row] = count; k < A->start[row + 1]; k++) {
      size_t column = (size_t)A->column[k];
      if (slot[column] > A->start[row]) {
        A->value[slot[column] - 1] += A->value[k];
      } else {
        put(A, &count, column, A->value[k]);
        slot[column] = count;
      }
    }
  A->start[rows] = count;
  return 1;
}

int bt_open_patterns(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"selection", l_selection},
      {"stencil", l_stencil},
      {"taps", l_taps},
      {"kronecker", l_kronecker},
      {"gradient", l_gradient},
      {"row_kronecker", l_row_kronecker},
      {"from_dense", l_from_dense},
      {"to_dense", l_to_dense},
      {"triplets", l_triplets},
      {"from_triplets", l_from_triplets},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
