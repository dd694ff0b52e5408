/* linalg.sparse: the sparse matrix as a Lua value, with the fields rows, cols and entries, and its algebra.
 */
#include <math.h>
#include <string.h>

#include "data/reduce.h"
#include "linalg/binding.h"
#include "linalg/gram.h"
#include "linalg/products.h"

static int l_index(lua_State *L) {
  const bt_sparse *A = bt_check_sparse(L, 1);
  static const char *const fields[] = {"rows", "cols", "entries", NULL};
  const size_t values[] = {A->rows, A->cols, bt_entries(A)};
  lua_pushinteger(L, (lua_Integer)values[luaL_checkoption(L, 2, NULL, fields)]);
  return 1;
}

void bt_check_sparse_size(lua_State *L, size_t rows, size_t cols) {
  if (rows > INT32_MAX || cols > INT32_MAX)
    bt_error(L, "a problem may have at most %d rows or unknowns", INT32_MAX);
}

bt_sparse *bt_push_sparse(lua_State *L, size_t rows, size_t cols, size_t entries) {
  bt_check_sparse_size(L, rows, cols);
  bt_sparse *A = bt_push_block(L, sizeof *A / 4 + 2 * (rows + 1) + 3 * entries, 4);
  size_t *start = (size_t *)(A + 1);
  double *value = (double *)(start + rows + 1);
  *A = (bt_sparse){rows, cols, start, (int32_t *)(value + entries), value, 0};
  start[0] = 0;
  if (luaL_newmetatable(L, BT_SPARSE_TYPE)) {
    lua_pushcfunction(L, l_index);
    lua_setfield(L, -2, "__index");
  }
  lua_setmetatable(L, -2);
  return A;
}

/* Reads a list of { matrix, row, col [, factor] }, which must lie within rows by cols. */
static bt_placed *check_placed(lua_State *L, int list, size_t count, size_t rows, size_t cols) {
  bt_placed *parts = bt_push_block(L, count, sizeof *parts);
  for (size_t i = 0; i < count; i++) {
    lua_geti(L, list, (lua_Integer)i + 1);
    for (int field = 1; field <= 4; field++) lua_geti(L, -field, field);
    parts[i] =
        (bt_placed){bt_check_sparse(L, -4), bt_opt_size(L, -3), bt_opt_size(L, -2), luaL_optnumber(L, -1, 1)};
    lua_pop(L, 5);
    BT_NEED(L, parts[i].row + parts[i].matrix->rows <= rows && parts[i].col + parts[i].matrix->cols <= cols);
    BT_NEED(L, i == 0 || parts[i].row >= parts[i - 1].row);
  }
  return parts;
}

/* join(parts, rows, cols) -> the sum of a list of { matrix, row, col [, factor] }, sorted by row */
static int l_join(lua_State *L) {
  bt_sparse shape = {.rows = bt_opt_size(L, 2), .cols = bt_opt_size(L, 3)};
  size_t count = lua_rawlen(L, 1), entries = 0;
  const bt_placed *parts = check_placed(L, 1, count, shape.rows, shape.cols);
  size_t *slot = count > 1 ? bt_push_block(L, shape.cols, sizeof *slot) : NULL;
  size_t *active = bt_push_block(L, count, sizeof *active);
  bt_sparse_join(parts, count, slot, active, &shape, &entries);
  bt_sparse_join(parts, count, slot, active, bt_push_sparse(L, shape.rows, shape.cols, entries), &entries);
  return 1;
}

/* product(A, B [, weights]) -> A diag(weights) B */
static int l_product(lua_State *L) {
  const bt_stencil *S = bt_test_stencil(L, 1), *T = bt_test_stencil(L, 2);
  if (S && T && bt_stencil_whole(S) && bt_stencil_whole(T) && lua_isnoneornil(L, 3)) {
    BT_NEED(L, S->cols == T->rows);
    bt_stencil *both = bt_push_stencil(L, S->rows, T->cols, S->count + T->count - 1, S->shift + T->shift);
    for (size_t a = 0; a < S->count; a++)
      for (size_t b = 0; b < T->count; b++) both->taps[a + b] += S->taps[a] * T->taps[b];
    return 1;
  }
  const bt_sparse *A = bt_check_sparse(L, 1), *B = bt_check_sparse(L, 2);
  const bt_array *w = bt_opt_array(L, 3);
  BT_NEED(L, A->cols == B->rows && (!w || bt_count(w) == B->rows));
  size_t *start = bt_push_block(L, A->rows + 1, sizeof *start);
  bt_check_status(L, bt_sparse_product_starts(A, B, start));
  bt_sparse *out = bt_push_sparse(L, A->rows, B->cols, start[A->rows]);
  memcpy(out->start, start, (A->rows + 1) * sizeof *start);
  bt_check_status(L, bt_sparse_product(A, w ? w->data : NULL, B, out));
  return 1;
}

/* gram_pieces(A [, weights]) -> pieces, owners, the long rows left out; nothing if rows are too scattered */
static int l_gram_pieces(lua_State *L) {
  const bt_sparse *A = bt_check_sparse(L, 1);
  const bt_array *w = bt_opt_array(L, 2);
  BT_NEED(L, A->cols > 0 && (!w || bt_count(w) == A->rows));
  bt_gram_job job = {.A = A, .weights = w ? w->data : NULL};
  job.order = bt_push_block(L, 4 * A->rows, sizeof *job.order);
  job.groups = bt_push_block(L, A->cols + 1, sizeof *job.groups);
  bt_gram_group(&job);
  bt_check_status(L, bt_gram_pieces(&job));
  if (!bt_gram_pays(&job)) return 0;
  job.pieces = bt_push_sparse(L, job.groups[A->cols].rows, A->cols, job.groups[A->cols].entries);
  job.owners = bt_push_vector(L, job.pieces->rows)->data;
  bt_check_status(L, bt_gram_pieces(&job));
  const size_t first = job.groups[A->cols].first;
  double *left_out = bt_push_vector(L, A->rows - first)->data;
  for (size_t r = first; r < A->rows; r++) left_out[r - first] = job.order[r] + 1.0;
  return 3;
}

/* transpose(A) -> A' */
static int l_transpose(lua_State *L) {
  if (bt_test_stencil(L, 1)) return bt_push_oriented(L, bt_test_stencil(L, 1), true) != NULL;
  const bt_sparse *A = bt_check_sparse(L, 1);
  bt_sparse_transpose(A, bt_push_sparse(L, A->cols, A->rows, bt_entries(A)));
  return 1;
}

/* apply(A, X [, transpose]) -> A X, or A'X, for dense X */
static int l_apply(lua_State *L) {
  const bt_array *X = bt_check_array(L, 2);
  bool transpose = lua_toboolean(L, 3);
  if (bt_test_stencil(L, 1)) {
    const bt_stencil *S = bt_push_oriented(L, bt_test_stencil(L, 1), transpose);
    BT_NEED(L, X->rows == S->cols);
    const bt_array *Y = bt_push_rows(L, S->rows, X);
    for (size_t j = 0; j < X->cols; j++) bt_stencil_apply(S, bt_column(X, j), 0, NULL, bt_column(Y, j));
    return 1;
  }
  const bt_sparse *A = bt_check_sparse(L, 1);
  BT_NEED(L, X->rows == (transpose ? A->rows : A->cols));
  bt_sparse_apply(A, transpose, X, bt_push_rows(L, transpose ? A->cols : A->rows, X));
  return 1;
}

/* apply_onto(S, x, transpose, b, factor) -> S x + factor b, or the same with S', for a stencil */
static int l_apply_onto(lua_State *L) {
  const bt_array *x = bt_check_array(L, 2), *b = bt_check_array(L, 4);
  const double factor = luaL_checknumber(L, 5);
  BT_NEED(L, bt_test_stencil(L, 1));
  const bt_stencil *S = bt_push_oriented(L, bt_test_stencil(L, 1), lua_toboolean(L, 3));
  BT_NEED(L, bt_count(x) == S->cols && bt_count(b) == S->rows);
  bt_stencil_apply(S, x->data, factor, b->data, bt_push_vector(L, S->rows)->data);
  return 1;
}

/* apply_right(X, A) -> X A, for dense X */
static int l_apply_right(lua_State *L) {
  const bt_array *X = bt_check_array(L, 1);
  const bt_sparse *A = bt_check_sparse(L, 2);
  BT_NEED(L, X->cols == A->rows);
  bt_sparse_apply_right(X, A, bt_push_matrix(L, X->rows, A->cols));
  return 1;
}

/* add_gram(H, parts [, weights]): adds to dense H the Gram matrix of a list of { matrix, 0, col [, factor] }
 */
static int l_add_gram(lua_State *L) {
  bt_array *H = bt_check_array(L, 1);
  const bt_array *w = bt_opt_array(L, 3);
  size_t count = lua_rawlen(L, 2);
  const bt_placed *parts = check_placed(L, 2, count, SIZE_MAX, bt_min(H->rows, H->cols));
  for (size_t i = 0; i < count; i++)
    BT_NEED(L, parts[i].matrix->rows == (w ? w->rows : parts[0].matrix->rows));
  bt_check_status(L, bt_sparse_gram(parts, count, w ? w->data : NULL, H));
  return 0;
}

/* scale_rows(A, d) -> diag(d) A, for a number or a vector d */
static int l_scale_rows(lua_State *L) {
  const double factor = lua_tonumber(L, 2);
  const bt_array *d = lua_isnumber(L, 2) ? NULL : bt_check_array(L, 2);
  if (!d && bt_test_stencil(L, 1)) {
    const bt_stencil *S = bt_push_oriented(L, bt_test_stencil(L, 1), false);
    for (size_t k = 0; k < S->count; k++) S->taps[k] *= factor;
    return 1;
  }
  const bt_sparse *A = bt_check_sparse(L, 1);
  BT_NEED(L, !d || bt_count(d) == A->rows);
  bt_sparse *out = bt_push_sparse(L, A->rows, A->cols, bt_entries(A));
  out->run = A->run;
  memcpy(out->start, A->start, (A->rows + 1) * sizeof *A->start);
  memcpy(out->column, A->column, bt_entries(A) * sizeof *A->column);
  for (size_t i = 0; i < A->rows; i++)
    for (size_t k = A->start[i]; k < A->start[i + 1]; k++)
      out->value[k] = (d ? d->data[i] : factor) * A->value[k];
  return 1;
}

/* take_rows(A, indices) -> those rows */
static int l_take_rows(lua_State *L) {
  const bt_sparse *A = bt_check_sparse(L, 1);
  const bt_array *indices = bt_check_indices(L, 2, A->rows);
  size_t entries = A->run * bt_count(indices);
  for (size_t i = 0; !A->run && i < bt_count(indices); i++)
    entries += A->start[(size_t)indices->data[i]] - A->start[(size_t)indices->data[i] - 1];
  bt_sparse_take_rows(A, indices->data, bt_push_sparse(L, bt_count(indices), A->cols, entries));
  return 1;
}

/* columns(A, offset, count) -> that range of columns */
static int l_columns(lua_State *L) {
  const bt_sparse *A = bt_check_sparse(L, 1);
  size_t offset = bt_opt_size(L, 2), count = bt_opt_size(L, 3), entries = 0;
  for (size_t k = 0; k < bt_entries(A); k++) entries += (size_t)A->column[k] - offset < count;
  bt_sparse *out = bt_push_sparse(L, A->rows, count, entries);
  for (size_t i = 0, at = 0; i < A->rows; out->start[++i] = at)
    for (size_t k = A->start[i]; k < A->start[i + 1]; k++)
      if ((size_t)A->column[k] - offset < count) {
        out->column[at] = A->column[k] - (int32_t)offset;
        out->value[at++] = A->value[k];
      }
  return 1;
}

/* column_squares(A [, weights]) -> each column's weighted sum of squares */
static int l_column_squares(lua_State *L) {
  const bt_array *w = bt_opt_array(L, 2);
  if (bt_test_stencil(L, 1)) {
    const bt_stencil *S = bt_push_oriented(L, bt_test_stencil(L, 1), true);
    BT_NEED(L, !w || bt_count(w) == S->cols);
    for (size_t k = 0; k < S->count; k++) S->taps[k] *= S->taps[k];
    bt_stencil_apply(S, w ? w->data : NULL, 0, NULL, bt_push_vector(L, S->rows)->data);
    return 1;
  }
  const bt_sparse *A = bt_check_sparse(L, 1);
  BT_NEED(L, !w || bt_count(w) == A->rows);
  double *out = bt_push_zeros(L, A->cols, 1, false)->data;
  for (size_t i = 0; i < A->rows; i++)
    for (size_t k = A->start[i]; k < A->start[i + 1]; k++)
      out[A->column[k]] += (w ? w->data[i] : 1) * A->value[k] * A->value[k];
  return 1;
}

/* width(A) -> the longest span of columns in one row */
static int l_width(lua_State *L) {
  const bt_stencil *S = bt_test_stencil(L, 1);
  if (S && S->rows > 0 && bt_stencil_whole(S)) {
    lua_pushinteger(L, (lua_Integer)S->count);
    return 1;
  }
  const bt_sparse *A = bt_check_sparse(L, 1);
  size_t widest = A->run, rows = A->run ? 0 : A->rows;
#pragma omp parallel for reduction(max : widest) if (rows > 50000)
  for (size_t i = 0; i < rows; i++) {
    size_t width = 0;
    bt_row_span(A, i, &width);
    widest = width > widest ? width : widest;
  }
  lua_pushinteger(L, (lua_Integer)widest);
  return 1;
}

/* is_identity(A) -> whether A is square and stores just a diagonal of ones */
static int l_is_identity(lua_State *L) {
  if (bt_test_stencil(L, 1)) {
    lua_pushboolean(L, bt_stencil_is_identity(bt_test_stencil(L, 1)));
    return 1;
  }
  const bt_sparse *A = bt_check_sparse(L, 1);
  bool so_far = A->rows == A->cols && bt_entries(A) == A->rows;
  for (size_t i = 0; so_far && i < A->rows; i++)
    so_far = A->start[i] == i && (size_t)A->column[i] == i && A->value[i] == 1;
  lua_pushboolean(L, so_far);
  return 1;
}

/* add_extended(y, A, x [, transpose]) -> y, increased by A x or A'x. A is dense or sparse; x and y are
 * extended. */
static int l_add_extended(lua_State *L) {
  bt_array *y = bt_check_array(L, 1);
  const bt_array *x = bt_check_array(L, 3), *D = bt_test_array(L, 2);
  bool transpose = lua_toboolean(L, 4);
  if (bt_test_stencil(L, 2)) {
    const bt_stencil *S = bt_push_oriented(L, bt_test_stencil(L, 2), transpose);
    BT_NEED(L, x->cols == 2 && y->cols == 2 && x->rows == S->cols && y->rows == S->rows);
    BT_SIMD(bt_products)->stencil_extended(S, x, y);
    lua_settop(L, 1);
    return 1;
  }
  const bt_sparse *A = D ? NULL : bt_check_sparse(L, 2);
  BT_NEED(L, x->cols == 2 && (transpose ? y : x)->rows == (D ? D->cols : A->cols));
  BT_NEED(L, y->cols == 2 && (transpose ? x : y)->rows == (D ? D->rows : A->rows));
  if (D)
    BT_SIMD(bt_products)->dense_extended(D, transpose, x, y);
  else
    BT_SIMD(bt_products)->sparse_extended(A, transpose, x, y);
  lua_settop(L, 1);
  return 1;
}

/* scale_extended(x, factor [, weights]): in place */
static int l_scale_extended(lua_State *L) {
  bt_array *x = bt_check_array(L, 1);
  const bt_array *w = bt_opt_array(L, 3);
  BT_NEED(L, x->cols == 2 && (!w || bt_count(w) == x->rows));
  BT_SIMD(bt_products)->scale_extended(x, luaL_checknumber(L, 2), w ? w->data : NULL);
  return 0;
}

/* is_finite(A) -> whether all its entries are */
static int l_is_finite(lua_State *L) {
  const bt_stencil *S = bt_test_stencil(L, 1);
  const bt_sparse *A = S ? NULL : bt_check_sparse(L, 1);
  const size_t count = S ? S->count : bt_entries(A);
  const bt_reduce_range range = bt_reduce_extent(S ? S->taps : A->value, count);
  lua_pushboolean(L, count == 0 || (isfinite(range.low) && isfinite(range.high)));
  return 1;
}

int bt_open_sparse(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"join", l_join},
      {"product", l_product},
      {"gram_pieces", l_gram_pieces},
      {"transpose", l_transpose},
      {"apply", l_apply},
      {"apply_onto", l_apply_onto},
      {"apply_right", l_apply_right},
      {"add_gram", l_add_gram},
      {"scale_rows", l_scale_rows},
      {"take_rows", l_take_rows},
      {"columns", l_columns},
      {"column_squares", l_column_squares},
      {"width", l_width},
      {"is_identity", l_is_identity},
      {"is_finite", l_is_finite},
      {"add_extended", l_add_extended},
      {"scale_extended", l_scale_extended},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
