/* linalg.indices: finding, ordering and grouping rows. An index counts from 1 and is held in a vector. */
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "data/reduce.h"
#include "data/sort.h"
#include "linalg/binding.h"

static void push_prefix(lua_State *L, double *values, size_t n) {
  bt_push_copy(L, &(bt_array){n, 1, false, values});
}

/* range(first, last [, step]) -> first, first + step, ... up to last */
static int l_range(lua_State *L) {
  lua_Integer first = luaL_checkinteger(L, 1), last = luaL_checkinteger(L, 2),
              step = luaL_optinteger(L, 3, 1);
  BT_NEED(L, step > 0);
  bt_array *out = bt_push_vector(L, last < first ? 0 : (size_t)((last - first) / step + 1));
  for (size_t i = 0; i < out->rows; i++) out->data[i] = (double)(first + (lua_Integer)i * step);
  return 1;
}

/* spread(n, count) -> count indices from 1 to n, as evenly spaced as whole numbers allow */
static int l_spread(lua_State *L) {
  size_t n = bt_opt_size(L, 1), count = bt_opt_size(L, 2);
  BT_NEED(L, count <= n);
  double *out = bt_push_vector(L, count)->data;
  for (size_t i = 0; i < count; i++)
    out[i] = 1 + (i ? round((double)i * (double)(n - 1) / (double)(count - 1)) : 0);
  return 1;
}

/* where(v, low [, high]) -> the indices with low < v <= high */
static int l_where(lua_State *L) {
  const bt_array *v = bt_check_array(L, 1);
  double low = luaL_checknumber(L, 2), high = luaL_optnumber(L, 3, INFINITY);
  size_t count = 0;
  for (size_t i = 0; i < bt_count(v); i++) count += v->data[i] > low && v->data[i] <= high;
  double *out = bt_push_vector(L, count)->data;
  for (size_t i = 0; i < bt_count(v); i++)
    if (v->data[i] > low && v->data[i] <= high) *out++ = (double)i + 1;
  return 1;
}

/* Fibonacci hashing of a value's bits, to a number in [0, 1). */
static double lot_of(double value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  bits = (bits ^ (bits >> 32U)) * 0x9e3779b97f4a7c15U;
  return (double)(int64_t)(bits >> 11U) * 0x1p-53;
}

/* drawn(v, share) -> the indices of about that share of the values, with all that equal them */
static int l_drawn(lua_State *L) {
  const bt_array *v = bt_check_array(L, 1);
  double share = luaL_checknumber(L, 2);
  double *found = bt_push_block(L, bt_count(v), sizeof *found);
  size_t count = 0;
  for (size_t i = 0; i < bt_count(v); i++)
    if (lot_of(v->data[i]) < share) found[count++] = (double)i + 1;
  push_prefix(L, found, count);
  return 1;
}

/* flaws(A) -> nil if all is finite; else a vector that is NaN in rows with a NaN, infinite in other rows with
 * an infinity, and 0 in the rest */
static int l_flaws(lua_State *L) {
  const bt_array *A = bt_check_array(L, 1);
  bt_reduce_range range = bt_reduce_extent(A->data, bt_count(A));
  if (bt_count(A) == 0 || (isfinite(range.low) && isfinite(range.high))) return 0;
  double *out = bt_push_zeros(L, A->rows, 1, false)->data;
  for (size_t j = 0; j < A->cols; j++)
    for (size_t i = 0; i < A->rows; i++)
      if (!isfinite(bt_column(A, j)[i])) out[i] += fabs(bt_column(A, j)[i]);
  return 1;
}

/* order(v) -> the indices that sort it */
static int l_order(lua_State *L) {
  const bt_array *v = bt_check_array(L, 1);
  bt_check_status(L, bt_order(v->data, bt_count(v), bt_push_vector(L, bt_count(v))->data));
  return 1;
}

/* distinct(X) -> each row's group, each group's first row */
static int l_distinct(lua_State *L) {
  const bt_array *X = bt_check_array(L, 1);
  double *first = bt_push_block(L, X->rows, sizeof *first);
  size_t count = 0;
  bt_check_status(L, bt_distinct_rows(X, bt_push_vector(L, X->rows)->data, first, &count));
  push_prefix(L, first, count);
  return 2;
}

/* accumulate(A, indices, n) -> n rows: row k is the sum of the rows of A whose index is k */
static int l_accumulate(lua_State *L) {
  size_t n = bt_opt_size(L, 3);
  const bt_array *A = bt_check_array(L, 1), *indices = bt_check_indices(L, 2, n);
  BT_NEED(L, bt_count(indices) == A->rows);
  bt_array *out = bt_push_zeros(L, n, A->cols, A->is_matrix);
  for (size_t j = 0; j < A->cols; j++)
    for (size_t i = 0; i < A->rows; i++)
      bt_column(out, j)[(size_t)indices->data[i] - 1] += bt_column(A, j)[i];
  return 1;
}

int bt_open_indices(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"range", l_range},           {"spread", l_spread}, {"where", l_where},
      {"flaws", l_flaws},           {"order", l_order},   {"distinct", l_distinct},
      {"accumulate", l_accumulate}, {"drawn", l_drawn},   {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
