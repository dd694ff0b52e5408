/* kernels.native. A kernel is a table with the fields profile (a name), width and power. */
#include "interp/bind.h"
#include "kernels/kernel.h"

static bt_kernel check_kernel(lua_State *L) {
  lua_getfield(L, 1, "profile");
  lua_getfield(L, 1, "width");
  lua_getfield(L, 1, "power");
  double width = luaL_optnumber(L, -2, 1);
  bt_kernel kernel = {bt_find_profile(luaL_checkstring(L, -3)), 1 / (width * width),
                      (int)lua_tointeger(L, -1)};
  luaL_argcheck(L, kernel.profile, 1, "unknown profile");
  lua_pop(L, 3);
  return kernel;
}

/* values(kernel, r) -> G(r), in the shape of r */
static int l_values(lua_State *L) {
  bt_kernel kernel = check_kernel(L);
  const bt_array *r = bt_check_array(L, 2);
  bt_kernel_values(&kernel, r->data, bt_count(r), bt_push_like(L, r)->data);
  return 1;
}

/* matrix(kernel, X, Y [, G]) -> the matrix. Given G, only its lower triangle is written. */
static int l_matrix(lua_State *L) {
  bt_kernel kernel = check_kernel(L);
  const bt_array *X = bt_check_array(L, 2), *Y = bt_check_array(L, 3);
  bt_array *given = bt_opt_array(L, 4);
  luaL_argcheck(L, X->cols == Y->cols, 3, "dimensions differ");
  luaL_argcheck(L, !given || (given->rows == X->rows && given->cols == Y->rows && X->rows == Y->rows), 4,
                "wrong shape");
  bt_check_status(
      L, bt_kernel_matrix(&kernel, X, Y, given, given ? given : bt_push_matrix(L, X->rows, Y->rows)));
  return 1;
}

/* sum(kernel, X, centers, c [, gradient]) -> a value, or a row, per site */
static int l_sum(lua_State *L) {
  bt_kernel kernel = check_kernel(L);
  const bt_array *X = bt_check_array(L, 2), *C = bt_check_array(L, 3), *c = bt_check_array(L, 4);
  bool gradient = lua_toboolean(L, 5);
  luaL_argcheck(L, X->cols == C->cols, 3, "dimensions differ");
  luaL_argcheck(L, bt_count(c) == C->rows, 4, "one coefficient per center expected");
  bt_array *out = gradient ? bt_push_matrix(L, X->rows, X->cols) : bt_push_vector(L, X->rows);
  bt_check_status(L, bt_kernel_sum(&kernel, X, C, c->data, gradient, out));
  return 1;
}

/* low_rank(kernel, X, tolerance, L, diagonal, rank) -> the new rank. L and diagonal are updated in place. */
static int l_low_rank(lua_State *L) {
  bt_kernel kernel = check_kernel(L);
  const bt_array *X = bt_check_array(L, 2);
  bt_array *factor = bt_check_array(L, 4), *diagonal = bt_check_array(L, 5);
  size_t rank = bt_check_size(L, 6, "the rank");
  luaL_argcheck(L, X->rows > 0 && factor->rows == X->rows && diagonal->rows == X->rows, 4,
                "one row per site expected");
  bt_check_status(L, bt_kernel_low_rank(&kernel, X, luaL_checknumber(L, 3), factor, diagonal->data, &rank));
  lua_pushinteger(L, (lua_Integer)rank);
  return 1;
}

int bt_open_kernels(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"values", l_values}, {"matrix", l_matrix}, {"sum", l_sum}, {"low_rank", l_low_rank}, {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
