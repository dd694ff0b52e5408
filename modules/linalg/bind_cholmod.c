/* linalg.cholmod: sparse Cholesky factors. */
#include <limits.h>
#include <math.h>

#include "linalg/binding.h"
#include "linalg/cholmod.h"

#define FACTOR_TYPE "batten.sparse_factor"

static bt_sparse_factor **check_handle(lua_State *L) { return luaL_checkudata(L, 1, FACTOR_TYPE); }

static int l_release(lua_State *L) {
  bt_sparse_release(*check_handle(L));
  *check_handle(L) = NULL;
  return 0;
}

/* Pushes the analysis of the first argument. */
static bt_sparse_factor **push_analysis(lua_State *L) {
  const bt_sparse *H = bt_check_sparse(L, 1);
  BT_NEED(L, H->rows == H->cols && H->rows > 0);
  bt_sparse_factor **handle = bt_push_block(L, 1, sizeof(void *));
  *handle = NULL;
  luaL_setmetatable(L, FACTOR_TYPE);
  bt_check_status(L, bt_sparse_analyze(H, handle));
  return handle;
}

/* foresee(H) -> the operations of its factorization, even if that would not fit in memory */
static int l_foresee(lua_State *L) {
  bt_sparse_factor **handle = push_analysis(L);
  lua_pushnumber(L, bt_sparse_operations(*handle));
  bt_sparse_release(*handle);
  *handle = NULL;
  return 1;
}

/* analyze(H) -> a factor, yet to be computed */
static int l_analyze(lua_State *L) {
  bt_sparse_factor **handle = push_analysis(L);
  bt_check_memory(L, 2 * bt_sparse_bytes(*handle), "the sparse factorization");
  /* CHOLMOD allocates for itself, so the collector must be told how much. */
  lua_gc(L, LUA_GCSTEP, (int)fmin(bt_sparse_bytes(*handle) / 1024 + 1, INT_MAX));
  return 1;
}

/* operations(factor) -> how many a factorization takes */
static int l_operations(lua_State *L) {
  lua_pushnumber(L, bt_sparse_operations(*check_handle(L)));
  return 1;
}

/* factorize(factor, H) -> the pivots, or nil if H is not positive definite */
static int l_factorize(lua_State *L) {
  bt_sparse_factor *factor = *check_handle(L);
  const bt_sparse *H = bt_check_sparse(L, 2);
  BT_NEED(L, H->rows == bt_sparse_size(factor) && H->cols == H->rows);
  return bt_check_definite(L, bt_sparse_factorize(factor, H, bt_push_vector(L, H->rows)->data));
}

/* solve(factor, B, back) -> L^-1 P B, or P'L^-T B */
static int l_solve(lua_State *L) {
  bt_sparse_factor *factor = *check_handle(L);
  const bt_array *B = bt_check_array(L, 2);
  bool back = lua_toboolean(L, 3);
  BT_NEED(L, B->rows == bt_sparse_size(factor));
  bt_check_status(L, bt_sparse_solve(factor, B, back, bt_push_like(L, B)));
  return 1;
}

/* forms(factor, A, invert) -> the diagonal of A H^-1 A', or nil if the inverse's entries for it are not at
 * hand */
static int l_forms(lua_State *L) {
  bt_sparse_factor *factor = *check_handle(L);
  const bt_sparse *A = bt_check_sparse(L, 2);
  BT_NEED(L, A->cols == bt_sparse_size(factor));
  if (lua_toboolean(L, 3)) bt_check_status(L, bt_sparse_invert(factor));
  return bt_sparse_forms(factor, A, bt_push_vector(L, A->rows)->data);
}

/* trace(factor, G) -> that of H^-1 G */
static int l_trace(lua_State *L) {
  bt_sparse_factor *factor = *check_handle(L);
  const bt_sparse *G = bt_check_sparse(L, 2);
  BT_NEED(L, G->rows == bt_sparse_size(factor) && G->cols == G->rows);
  bt_check_status(L, bt_sparse_invert(factor));
  lua_pushnumber(L, bt_sparse_trace(factor, G));
  return 1;
}

int bt_open_cholmod(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"analyze", l_analyze}, {"factorize", l_factorize},   {"solve", l_solve},     {"forms", l_forms},
      {"trace", l_trace},     {"operations", l_operations}, {"foresee", l_foresee}, {NULL, NULL},
  };
  luaL_newmetatable(L, FACTOR_TYPE);
  lua_pushcfunction(L, l_release);
  lua_setfield(L, -2, "__gc");
  luaL_newlib(L, functions);
  return 1;
}
