/* linalg.dense: products and factorizations. Functions marked "in place" overwrite their first argument. */
#include <math.h>

#include "linalg/binding.h"
#include "linalg/dense.h"
#include "linalg/symmetric.h"

static bt_array *check_square(lua_State *L, int index) {
  bt_array *A = bt_check_array(L, index);
  BT_NEED(L, A->rows == A->cols);
  return A;
}

static size_t check_corner(lua_State *L, int index, const bt_array *A) {
  size_t corner = bt_opt_size(L, index);
  BT_NEED(L, corner <= A->rows);
  return corner;
}

static void push_order(lua_State *L, const int *order, size_t n) {
  double *out = bt_push_vector(L, n)->data;
  for (size_t j = 0; j < n; j++) out[j] = order[j];
}

/* Twice the sum of the logarithms of n pivots, `stride` apart. */
static int push_logdet(lua_State *L, const double *pivots, size_t n, size_t stride) {
  double sum = 0;
  for (size_t i = 0; i < n; i++) sum += 2 * log(pivots[i * stride]);
  lua_pushnumber(L, sum);
  return 1;
}

/* product(A, B [, transpose_a, transpose_b]) -> a vector if B is one, else a matrix */
static int l_product(lua_State *L) {
  const bt_array *A = bt_check_array(L, 1), *B = bt_check_array(L, 2);
  bool ta = lua_toboolean(L, 3), tb = lua_toboolean(L, 4);
  size_t rows = ta ? A->cols : A->rows;
  BT_NEED(L, (ta ? A->rows : A->cols) == (tb ? B->cols : B->rows));
  bt_product(A, ta, B, tb, bt_push_zeros(L, rows, tb ? B->rows : B->cols, tb || B->is_matrix));
  return 1;
}

/* gram(A [, weights]) -> A'W A */
static int l_gram(lua_State *L) {
  const bt_array *A = bt_check_array(L, 1), *w = bt_opt_array(L, 2);
  BT_NEED(L, !w || bt_count(w) == A->rows);
  bt_check_status(L, bt_gram(A, w ? w->data : NULL, bt_push_zeros(L, A->cols, A->cols, true)));
  return 1;
}

/* cholesky(A [, corner, shift]) -> log det, or nil if it is not positive definite. In place. */
static int l_cholesky(lua_State *L) {
  bt_array *A = check_square(L, 1);
  size_t corner = check_corner(L, 2, A);
  if (!bt_check_definite(L, bt_cholesky(A, corner, luaL_optnumber(L, 3, 0)))) return 0;
  return push_logdet(L, A->data + corner * (A->rows + 1), A->rows - corner, A->rows + 1);
}

/* pivoted_cholesky(A, tolerance) -> order, rank. In place. */
static int l_pivoted_cholesky(lua_State *L) {
  bt_array *A = check_square(L, 1);
  double tolerance = luaL_checknumber(L, 2);
  int *order = bt_push_block(L, A->rows, sizeof *order);
  size_t rank = 0;
  bt_check_status(L, bt_pivoted_cholesky(A, tolerance, order, &rank));
  push_order(L, order, A->rows);
  lua_pushinteger(L, (lua_Integer)rank);
  return 2;
}

/* solve_triangle(A, "L" | "L'" | "U" | "U'", B) -> the solution, with the triangle in A's last #B rows */
static int l_solve_triangle(lua_State *L) {
  static const char *const forms[] = {"L", "L'", "U", "U'", NULL};
  const bt_array *A = check_square(L, 1), *B = bt_check_array(L, 3);
  int form = luaL_checkoption(L, 2, NULL, forms);
  BT_NEED(L, B->rows <= A->rows);
  bt_solve_triangle(A, form >= 2, form % 2, bt_push_copy(L, B));
  return 1;
}

/* invert_triangle(A, upper [, corner]) -> the inverse's sum of squares. In place. */
static int l_invert_triangle(lua_State *L) {
  bt_array *A = check_square(L, 1);
  double squares = 0;
  bt_check_status(L, bt_invert_triangle(A, check_corner(L, 3, A), lua_toboolean(L, 2), &squares));
  lua_pushnumber(L, squares);
  return 1;
}

/* rcond(A, upper) -> the triangle's reciprocal condition number, roughly */
static int l_rcond(lua_State *L) {
  double rcond = 0;
  bt_check_status(L, bt_triangle_rcond(check_square(L, 1), lua_toboolean(L, 2), &rcond));
  lua_pushnumber(L, rcond);
  return 1;
}

/* qr(A [, pivot]) -> tau [, order]. In place. */
static int l_qr(lua_State *L) {
  bt_array *A = bt_check_array(L, 1);
  int *order = lua_toboolean(L, 2) ? bt_push_block(L, A->cols, sizeof *order) : NULL;
  bt_check_status(L, bt_qr(A, bt_push_vector(L, bt_min(A->rows, A->cols))->data, order));
  if (order) push_order(L, order, A->cols);
  return order ? 2 : 1;
}

/* apply_q(B, V, tau, transpose [, row, col]) -> B. In place. */
static int l_apply_q(lua_State *L) {
  bt_array *B = bt_check_array(L, 1);
  const bt_array *V = bt_check_array(L, 2), *tau = bt_check_array(L, 3);
  size_t row = bt_opt_size(L, 5), col = bt_opt_size(L, 6), count = tau->rows;
  BT_NEED(L, count == 0 || (row + count <= V->rows && col + count <= V->cols && V->rows - row <= B->rows));
  bt_check_status(L, bt_apply_q(V, row, col, tau->data, count, lua_toboolean(L, 4), B));
  lua_settop(L, 1);
  return 1;
}

/* fold_rows(R, rows): R'R gains rows'rows. In place; the rows are overwritten too. */
static int l_fold_rows(lua_State *L) {
  bt_array *R = check_square(L, 1), *rows = bt_check_array(L, 2);
  BT_NEED(L, rows->cols == R->cols);
  bt_check_status(L, bt_fold_rows(R, rows->data, rows->rows, rows->rows));
  return 0;
}

/* scale_symmetric(A, d). In place. */
static int l_scale_symmetric(lua_State *L) {
  bt_array *A = check_square(L, 1);
  const bt_array *d = bt_check_array(L, 2);
  BT_NEED(L, d->rows == A->rows);
  bt_scale_symmetric(A, d->data);
  return 0;
}

/* reflect_symmetric(A, V, tau). In place. */
static int l_reflect_symmetric(lua_State *L) {
  bt_array *A = check_square(L, 1);
  const bt_array *V = bt_check_array(L, 2), *tau = bt_check_array(L, 3);
  BT_NEED(L, V->rows == A->rows && tau->rows <= bt_min(V->rows, V->cols));
  bt_check_status(L, bt_reflect_symmetric(A, V, tau->data, tau->rows));
  return 0;
}

/* reduce_to_band(A, corner, width) -> band, tau. In place. */
static int l_reduce_to_band(lua_State *L) {
  bt_array *A = check_square(L, 1);
  size_t corner = check_corner(L, 2, A), width = bt_opt_size(L, 3), n = A->rows - corner;
  BT_NEED(L, width > 0);
  bt_array *band = bt_push_matrix(L, width + 1, n);
  bt_check_status(L, bt_reduce_to_band(A, corner, band, bt_push_vector(L, n > width ? n - width : 0)->data));
  return 2;
}

/* form_q(A, corner, tau). In place. */
static int l_form_q(lua_State *L) {
  bt_array *A = check_square(L, 1);
  size_t corner = check_corner(L, 2, A);
  const bt_array *tau = bt_check_array(L, 3);
  BT_NEED(L, tau->rows + 1 >= A->rows - corner);
  bt_check_status(L, bt_form_q(A, corner, tau->data));
  return 0;
}

/* eigenvectors(A [, corner]) -> eigenvalues. In place. */
static int l_eigenvectors(lua_State *L) {
  bt_array *A = check_square(L, 1);
  size_t corner = check_corner(L, 2, A);
  bt_check_status(L, bt_eigenvectors(A, corner, bt_push_vector(L, A->rows - corner)->data));
  return 1;
}

/* band_cholesky(band, shift) -> factor, log det; or nil if it is not positive definite */
static int l_band_cholesky(lua_State *L) {
  double shift = luaL_checknumber(L, 2);
  bt_array *factor = bt_push_copy(L, bt_check_array(L, 1));
  BT_NEED(L, factor->rows > 0);
  if (!bt_check_definite(L, bt_band_cholesky(factor, shift))) return 0;
  return 1 + push_logdet(L, factor->data, factor->cols, factor->rows);
}

/* band_inverse_trace(factor) -> number */
static int l_band_inverse_trace(lua_State *L) {
  double trace = 0;
  bt_check_status(L, bt_band_inverse_trace(bt_check_array(L, 1), &trace));
  lua_pushnumber(L, trace);
  return 1;
}

/* tridiagonal_forms(factor, Q) -> a value per row of Q */
static int l_tridiagonal_forms(lua_State *L) {
  const bt_array *factor = bt_check_array(L, 1), *Q = bt_check_array(L, 2);
  BT_NEED(L, factor->rows == 2 && factor->cols <= Q->cols);
  bt_tridiagonal_forms(factor, Q, bt_push_vector(L, Q->rows)->data);
  return 1;
}

int bt_open_dense(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"product", l_product},
      {"gram", l_gram},
      {"cholesky", l_cholesky},
      {"pivoted_cholesky", l_pivoted_cholesky},
      {"solve_triangle", l_solve_triangle},
      {"invert_triangle", l_invert_triangle},
      {"rcond", l_rcond},
      {"qr", l_qr},
      {"apply_q", l_apply_q},
      {"fold_rows", l_fold_rows},
      {"scale_symmetric", l_scale_symmetric},
      {"reflect_symmetric", l_reflect_symmetric},
      {"reduce_to_band", l_reduce_to_band},
      {"form_q", l_form_q},
      {"eigenvectors", l_eigenvectors},
      {"band_cholesky", l_band_cholesky},
      {"band_inverse_trace", l_band_inverse_trace},
      {"tridiagonal_forms", l_tridiagonal_forms},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
