/* What the binding files of linalg share. They serve Batten's own Lua, so a failed `BT_NEED` is a fault of
 * ours. */
#ifndef BT_LINALG_BINDING_H
#define BT_LINALG_BINDING_H

#include "base/binding.h"
#include "linalg/sparse.h"
#include "linalg/stencil.h"

#define BT_NEED(L, condition)                                                                                \
  do {                                                                                                       \
    if (!(condition)) bt_error(L, "internal error: %s needs %s", __func__, #condition);                      \
  } while (0)

static inline size_t bt_opt_size(lua_State *L, int index) {
  return lua_isnoneornil(L, index) ? 0 : bt_check_size(L, index, "a size");
}

/* A new array of the given height and `like`'s kind: a vector for a vector. */
static inline bt_array *bt_push_rows(lua_State *L, size_t rows, const bt_array *like) {
  return like->is_matrix ? bt_push_matrix(L, rows, like->cols) : bt_push_vector(L, rows);
}

/* Whether the matrix was definite; any other failure raises. */
static inline bool bt_check_definite(lua_State *L, bt_status status) {
  if (status != BT_SINGULAR) bt_check_status(L, status);
  return status == BT_OK;
}

/* Checks that each entry is an index from 1 to `limit`. */
static inline const bt_array *bt_check_indices(lua_State *L, int index, size_t limit) {
  const bt_array *indices = bt_check_array(L, index);
  bool inside = true;
  for (size_t i = 0; i < bt_count(indices); i++)
    inside &= indices->data[i] >= 1 && indices->data[i] <= (double)limit;
  BT_NEED(L, inside);
  return indices;
}

/* The numbers of an array that must have `count` of them. */
static inline double *bt_check_numbers(lua_State *L, int index, size_t count) {
  const bt_array *a = bt_check_array(L, index);
  BT_NEED(L, bt_count(a) == count);
  return a->data;
}

#define BT_TRANSFORM_TYPE "batten.transform"
#define BT_SPARSE_TYPE "batten.sparse"

/* Pushes an uninitialized sparse matrix with room for the entries. */
bt_sparse *bt_push_sparse(lua_State *L, size_t rows, size_t cols, size_t entries);

/* Raises if a sparse matrix cannot count so many rows or columns. */
void bt_check_sparse_size(lua_State *L, size_t rows, size_t cols);

/* Pushes a stencil whose taps are zeros. */
bt_stencil *bt_push_stencil(lua_State *L, size_t rows, size_t cols, size_t count, ptrdiff_t shift);

/* Pushes a copy of a stencil, or of its transpose. */
bt_stencil *bt_push_oriented(lua_State *L, const bt_stencil *S, bool transpose);

/* The stencil at the index, or NULL if it is anything else. */
const bt_stencil *bt_test_stencil(lua_State *L, int index);

/* Likewise a sparse matrix, which for a stencil is that of its entries. */
bt_sparse *bt_test_sparse(lua_State *L, int index);

static inline bt_sparse *bt_check_sparse(lua_State *L, int index) {
  bt_sparse *A = bt_test_sparse(L, index);
  return A ? A : luaL_checkudata(L, index, BT_SPARSE_TYPE);
}

#endif
