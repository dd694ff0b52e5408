/* The stencil as a Lua value. It passes for a sparse matrix everywhere, and its entries are stored only once
 * something asks for them. */
#include <string.h>

#include "linalg/binding.h"

#define STENCIL_TYPE "batten.stencil"

static int l_index(lua_State *L) {
  const bt_stencil *S = luaL_checkudata(L, 1, STENCIL_TYPE);
  static const char *const fields[] = {"rows", "cols", "entries", NULL};
  const int field = luaL_checkoption(L, 2, NULL, fields);
  lua_pushinteger(L, (lua_Integer)(field == 0 ? S->rows : field == 1 ? S->cols : bt_stencil_entries(S)));
  return 1;
}

bt_stencil *bt_push_stencil(lua_State *L, size_t rows, size_t cols, size_t count, ptrdiff_t shift) {
  bt_check_sparse_size(L, rows, cols);
  bt_stencil *S = lua_newuserdatauv(L, sizeof *S + count * sizeof(double), 1);
  *S = (bt_stencil){rows, cols, count, shift, (double *)(S + 1)};
  memset(S->taps, 0, count * sizeof *S->taps);
  if (luaL_newmetatable(L, STENCIL_TYPE)) {
    lua_pushcfunction(L, l_index);
    lua_setfield(L, -2, "__index");
  }
  lua_setmetatable(L, -2);
  return S;
}

const bt_stencil *bt_test_stencil(lua_State *L, int index) { return luaL_testudata(L, index, STENCIL_TYPE); }

bt_stencil *bt_push_oriented(lua_State *L, const bt_stencil *S, bool transpose) {
  bt_stencil *own = bt_push_stencil(L, S->rows, S->cols, S->count, S->shift);
  if (transpose)
    *own = bt_stencil_transpose(S, own->taps);
  else
    memcpy(own->taps, S->taps, S->count * sizeof *S->taps);
  return own;
}

bt_sparse *bt_test_sparse(lua_State *L, int index) {
  const bt_stencil *S = bt_test_stencil(L, index);
  if (!S) return luaL_testudata(L, index, BT_SPARSE_TYPE);
  index = lua_absindex(L, index);
  luaL_checkstack(L, 2, NULL);
  lua_getiuservalue(L, index, 1);
  bt_sparse *stored = lua_touserdata(L, -1);
  lua_pop(L, 1);
  if (stored) return stored;
  stored = bt_push_sparse(L, S->rows, S->cols, bt_stencil_entries(S));
  bt_stencil_store(S, stored);
  lua_setiuservalue(L, index, 1);
  return stored;
}
