#include "interp/host/services.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

#include "base/binding.h"
#include "interp/host/signals.h"
#include "interp/interrupt.h"
#include "interp/registry.h"
#include "linalg/machine.h"

/* call(fn, handler) -> "ok" | "interrupted" | "error", message.  An xpcall at which an interruption ends. */
static int l_call(lua_State *L) {
  lua_settop(L, 2);
  lua_pushvalue(L, 1);
  bool failed = lua_pcall(L, 0, 1, 2) != LUA_OK;
  bool interrupted = bt_end_interruption(L);
  if (interrupted) clearerr(stdout); /* a write that the signal cut short is no failure */
  lua_pushstring(L, interrupted ? "interrupted" : failed ? "error" : "ok");
  lua_insert(L, -2);
  return 2;
}

/* threads([count]) -> the number of threads, after setting it */
static int l_threads(lua_State *L) {
  if (!lua_isnoneornil(L, 1)) bt_use_threads((int)luaL_checkinteger(L, 1));
  lua_pushinteger(L, bt_thread_count());
  return 1;
}

static int l_be_patient(lua_State *L) {
  (void)L;
  bt_warn_before_ending();
  return 0;
}

static void set_text(lua_State *L, const char *name, const char *text) {
  lua_pushstring(L, text);
  lua_setfield(L, -2, name);
}

void bt_push_services(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"call", l_call}, {"threads", l_threads}, {"be_patient", l_be_patient}, {NULL, NULL}};
  luaL_newlib(L, functions);
  Dl_info core;
  set_text(L, "core", dladdr(functions, &core) ? core.dli_fname : "");
  set_text(L, "version", BT_VERSION);
  set_text(L, "lua", LUA_RELEASE);
  set_text(L, "blas", bt_blas_build());
  set_text(L, "blas_core", bt_blas_core());
  lua_pushboolean(L, isatty(STDIN_FILENO));
  lua_setfield(L, -2, "on_terminal");
}
