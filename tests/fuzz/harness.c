/* Hands libFuzzer's inputs to the function that tests/fuzz/targets.lua returns; an error from it is a find.
 * Much of each parser is Lua, so the steps from one of its lines to the next count as coverage too. */
#include <lauxlib.h>
#include <lualib.h>
#include <stdint.h>
#include <stdlib.h>

#include "interp/registry.h"

enum { COUNTERS = 1 << 16 };

__attribute__((section("__libfuzzer_extra_counters"))) static uint8_t counters[COUNTERS];
static lua_State *state;

static void count_line(lua_State *L, lua_Debug *event) {
  static unsigned previous;
  lua_getinfo(L, "S", event);
  unsigned place =
      ((unsigned)event->currentline * 40503U + (unsigned)event->lastlinedefined) * 2654435761U >> 16;
  counters[(place ^ previous) % COUNTERS] = 1;
  previous = place >> 1;
}

static void require_success(int status) {
  if (status == LUA_OK) return;
  (void)fprintf(stderr, "%s\n", lua_tostring(state, -1));
  abort();
}

int LLVMFuzzerInitialize(int *argc, char ***argv) {
  (void)argc, (void)argv;
  state = luaL_newstate();
  luaL_openlibs(state);
  luaL_requiref(state, "batten", luaopen_batten, 0);
  require_success(luaL_dofile(state, "tests/fuzz/targets.lua"));
  lua_sethook(state, count_line, LUA_MASKLINE, 0);
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  lua_pushvalue(state, -1);
  lua_pushlstring(state, (const char *)bytes, size);
  require_success(lua_pcall(state, 1, 0, 0));
  return 0;
}
