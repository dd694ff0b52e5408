/* Makes the program's Lua state and hands the command line to interp/program.lua. */
#include "interp/host/program.h"

#include <lualib.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/binding.h"
#include "interp/host/nursery.h"
#include "interp/host/services.h"
#include "interp/host/signals.h"
#include "interp/interrupt.h"
#include "interp/registry.h"

/* `print` ignores a failed write. This runs at exit, so that os.exit cannot hide one either. */
static void check_output(void) {
  (void)fflush(NULL);
  if (!ferror(stdout)) return;
  (void)fputs("batten: cannot write to standard output\n", stderr);
  _exit(EXIT_FAILURE);
}

/* (argv) -> exit status */
static int run_program(lua_State *L) {
  char **argv = lua_touserdata(L, 1);
  lua_gc(L, LUA_GCSTOP); /* little of what loading makes is garbage */
  bt_use_nursery(L);
  luaL_openlibs(L);
  bt_watch_interrupts(L);
  luaL_requiref(L, "batten", luaopen_batten, 0);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  lua_getfield(L, -1, "batten.internal");
  lua_pushliteral(L, "interp.program");
  lua_call(L, 1, 1);
  bt_push_services(L);
  lua_newtable(L);
  for (int i = 0; argv[i]; i++) {
    lua_pushstring(L, argv[i]);
    lua_rawseti(L, -2, i);
  }
  bt_pace_collector(L);
  lua_gc(L, LUA_GCRESTART);
  bt_postpone_collection(L);
  lua_call(L, 2, 1);
  return 1;
}

static int exit_status(lua_State *L, char **argv) {
  lua_pushcfunction(L, run_program);
  lua_pushlightuserdata(L, argv);
  bool failed = lua_pcall(L, 1, 1, 0) != LUA_OK;
  bt_stop_watching_interrupts();
  if (bt_end_interruption(L)) return BT_EXIT_INTERRUPTED;
  if (!failed) return (int)lua_tointeger(L, -1);
  (void)fprintf(stderr, "batten: %s\n", lua_isstring(L, -1) ? lua_tostring(L, -1) : "unknown error");
  return EXIT_FAILURE;
}

static int run(char **argv) {
  lua_State *L = luaL_newstate();
  if (!L || atexit(check_output) != 0) {
    (void)fputs("batten: not enough memory\n", stderr);
    return EXIT_FAILURE;
  }
  int status = exit_status(L, argv);
  lua_close(L);
  return status;
}

/* LLVM's OpenMP reads it at the first call. */
static void read_environment(void) { (void)omp_get_max_threads(); }

const bt_program_entries bt_program = {read_environment, run};
