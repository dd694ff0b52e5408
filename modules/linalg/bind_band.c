/* linalg.band: banded least squares. */
#include "linalg/band.h"
#include "linalg/binding.h"

/* qr(A, B, width [, scale, keep]) -> R, top transposed, rest [, turns, what is left of B] */
static int l_qr(lua_State *L) {
  const bt_sparse *A = bt_check_sparse(L, 1);
  const bt_array *B = bt_check_array(L, 2), *scale = bt_opt_array(L, 4);
  size_t width = bt_opt_size(L, 3);
  bool keep = lua_toboolean(L, 5);
  BT_NEED(L, width > 0 && B->rows == A->rows && (!scale || scale->rows == A->rows));
  bt_array *R = bt_push_zeros(L, width, A->cols, true), *top = bt_push_zeros(L, B->cols, A->cols, true);
  bt_array *rest = bt_push_zeros(L, B->cols, B->cols, true);
  double *turns = keep ? bt_push_zeros(L, 2 * width, A->rows, true)->data : NULL;
  bt_check_status(
      L, bt_band_qr(A, B, scale ? scale->data : NULL, R, top, rest, turns, keep ? bt_push_like(L, B) : NULL));
  return keep ? 5 : 3;
}

/* add_gram(H, A, weights): adds A'W A to a band, for one weight or one a row */
static int l_add_gram(lua_State *L) {
  bt_array *H = bt_check_array(L, 1);
  const bt_stencil *S = bt_test_stencil(L, 2);
  const bt_sparse *A = S ? NULL : bt_check_sparse(L, 2);
  const bt_array *w = lua_isnumber(L, 3) ? NULL : bt_check_array(L, 3);
  const double factor = w ? 1 : lua_tonumber(L, 3);
  BT_NEED(L, H->cols == (S ? S->cols : A->cols) && (!w || w->rows == (S ? S->rows : A->rows)));
  if (S)
    bt_band_add_stencil_gram(H, S, factor, w ? w->data : NULL);
  else
    bt_band_add_gram(H, A, factor, w ? w->data : NULL);
  return 0;
}

/* cholesky(H, most) -> whether H has become its factor, which it does if its condition is below `most` */
static int l_cholesky(lua_State *L) {
  bt_array *H = bt_check_array(L, 1);
  const double most = luaL_checknumber(L, 2);
  lua_pushboolean(L,
                  bt_band_factor_normal(H, most, bt_push_block(L, H->rows * (H->rows + 2), sizeof(double))));
  return 1;
}

/* logdet(R) -> that of R'R */
static int l_logdet(lua_State *L) {
  lua_pushnumber(L, bt_band_logdet(bt_check_array(L, 1)));
  return 1;
}

/* turn(turns, starts, top, rows, back): in place in top and rows */
static int l_turn(lua_State *L) {
  bt_array *top = bt_check_array(L, 3), *rows = bt_check_array(L, 4);
  const bt_array *turns = bt_check_array(L, 1), *starts = bt_check_indices(L, 2, top->rows);
  BT_NEED(L, starts->rows == turns->cols && rows->rows == turns->cols);
  bt_band_turn(turns, starts->data, lua_toboolean(L, 5), top->data, rows->data);
  return 0;
}

/* solve(R, B [, transpose]) -> R^-1 B, or R^-T B */
static int l_solve(lua_State *L) {
  const bt_array *R = bt_check_array(L, 1), *B = bt_check_array(L, 2);
  bool transpose = lua_toboolean(L, 3);
  BT_NEED(L, R->rows > 0 && B->rows == R->cols);
  bt_band_solve(R, transpose, bt_push_copy(L, B));
  return 1;
}

/* forms(R, A, width) -> the diagonal of A (R'R)^-1 A' */
static int l_forms(lua_State *L) {
  const bt_array *R = bt_check_array(L, 1);
  const bt_sparse *A = bt_check_sparse(L, 2);
  size_t width = bt_opt_size(L, 3);
  BT_NEED(L, A->cols == R->cols && R->rows > 0 && width >= R->rows);
  bt_check_status(L, bt_band_forms(R, A, width, bt_push_vector(L, A->rows)->data));
  return 1;
}

/* starts(A) -> each row's first column */
static int l_starts(lua_State *L) {
  const bt_sparse *A = bt_check_sparse(L, 1);
  double *out = bt_push_vector(L, A->rows)->data;
  for (size_t i = 0, width = 0; i < A->rows; i++) out[i] = (double)bt_row_span(A, i, &width) + 1;
  return 1;
}

/* to_sparse(R) -> the triangle as a sparse matrix */
static int l_to_sparse(lua_State *L) {
  const bt_array *R = bt_check_array(L, 1);
  bt_sparse *A = bt_push_sparse(L, R->cols, R->cols, bt_count(R));
  for (size_t j = 0, at = 0; j < R->cols; A->start[++j] = at)
    for (size_t k = 0; k < bt_min(R->rows, R->cols - j); k++) {
      A->column[at] = (int32_t)(j + k);
      A->value[at++] = bt_column(R, j)[k];
    }
  return 1;
}

int bt_open_band(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"qr", l_qr},
      {"turn", l_turn},
      {"solve", l_solve},
      {"forms", l_forms},
      {"starts", l_starts},
      {"add_gram", l_add_gram},
      {"cholesky", l_cholesky},
      {"logdet", l_logdet},
      {"to_sparse", l_to_sparse},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
