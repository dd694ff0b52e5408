/* Batten's Lua runs in an environment of its own, with its own `require`: a script may name a variable
 * `table` or a module `data` without disturbing it. */
#include "interp/registry.h"

#include <stdlib.h>
#include <string.h>

#include "base/binding.h"
#include "linalg/machine.h"

/* clang-format off */
#define NATIVE_MODULES(X) \
  X("base.native", bt_open_base) \
  X("base.ticker", bt_open_ticker) \
  X("data.json", bt_open_json) \
  X("data.native", bt_open_data) \
  X("kernels.native", bt_open_kernels) \
  X("linalg.algebra", bt_open_algebra) \
  X("linalg.band", bt_open_band) \
  X("linalg.blocks", bt_open_blocks) \
  X("linalg.cells", bt_open_cells) \
  X("linalg.cholmod", bt_open_cholmod) \
  X("linalg.dense", bt_open_dense) \
  X("linalg.indices", bt_open_indices) \
  X("linalg.patterns", bt_open_patterns) \
  X("linalg.sparse", bt_open_sparse) \
  X("linalg.transform", bt_open_transform) \
  X("losses.box", bt_open_box) \
  X("losses.cones", bt_open_cones) \
  X("losses.special", bt_open_special) \
  X("losses.steps", bt_open_steps) \
  X("plot.native", bt_open_plot) \
  X("solvers.lasso.native", bt_open_lasso) \
  X("solvers.native", bt_open_solvers) \
  X("solvers.variation.native", bt_open_variation) \
  X("tuning.nonlinear.native", bt_open_nonlinear) \
  X("study.native", bt_open_study) \
  X("spaces.native", bt_open_spaces)
/* clang-format on */

#define DECLARE(name, open) int open(lua_State *L);
#define ENTRY(name, open) {name, open},
NATIVE_MODULES(DECLARE)
static const luaL_Reg native_modules[] = {NATIVE_MODULES(ENTRY){NULL, NULL}};

#define LOADED lua_upvalueindex(1)
#define ENVIRONMENT lua_upvalueindex(2)

static int compare_with_chunk(const void *name, const void *chunk) {
  return strcmp(name, ((const bt_chunk *)chunk)->name);
}

static void push_loader(lua_State *L, const char *name) {
  for (const luaL_Reg *module = native_modules; module->name; module++)
    if (strcmp(module->name, name) == 0) {
      lua_pushcfunction(L, module->func);
      return;
    }
  const bt_chunk *chunk = bsearch(name, bt_chunks, bt_chunk_count, sizeof *chunk, compare_with_chunk);
  if (!chunk) bt_error(L, "Batten has no module '%s'", name);
  if (luaL_loadbufferx(L, chunk->code, chunk->size, name, "b") != LUA_OK) lua_error(L);
  lua_pushvalue(L, ENVIRONMENT);
  lua_setupvalue(L, -2, 1);
}

static int l_require(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  if (lua_getfield(L, LOADED, name) != LUA_TNIL) return 1;
  push_loader(L, name);
  lua_call(L, 0, 1);
  lua_pushvalue(L, -1);
  lua_setfield(L, LOADED, name);
  return 1;
}

static void push_copy_of_globals(lua_State *L) {
  lua_newtable(L);
  lua_pushglobaltable(L);
  for (lua_pushnil(L); lua_next(L, -2);) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
    lua_rawset(L, -5);
  }
  lua_pop(L, 1);
}

void bt_pace_collector(lua_State *L) { lua_gc(L, LUA_GCINC, 150, 0, 0); }

int luaopen_batten(lua_State *L) {
  luaL_checkversion(L);
  if (!bt_reserve_threads(bt_thread_count()))
    bt_error(
        L, "ulimit -v or -d leaves no room for the BLAS's buffers; raise it, or set OMP_NUM_THREADS below %d",
        bt_thread_count());
  push_copy_of_globals(L);
  int environment = lua_gettop(L);
  lua_newtable(L);
  lua_pushvalue(L, environment);
  lua_pushcclosure(L, l_require, 2);
  int require = lua_gettop(L);
  lua_pushvalue(L, require);
  lua_setfield(L, environment, "require");
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  lua_pushvalue(L, require);
  lua_setfield(L, -2, "batten.internal");
  lua_pushvalue(L, require);
  lua_pushliteral(L, "interp.api");
  lua_call(L, 1, 1);
  return 1;
}
