/* base.native: the clock, the machine and the user's line. */
#include <time.h>

#include "base/binding.h"
#include "base/simd.h"

/* clock() -> wall seconds from an arbitrary start */
static int l_clock(lua_State *L) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  lua_pushnumber(L, (double)now.tv_sec + 1e-9 * (double)now.tv_nsec);
  return 1;
}

/* location() -> "file:line: " of the user's code */
static int l_location(lua_State *L) {
  bt_push_location(L);
  return 1;
}

/* check_memory(bytes, what): raises if the machine cannot hold them. */
static int l_check_memory(lua_State *L) {
  bt_check_memory(L, luaL_checknumber(L, 1), luaL_checkstring(L, 2));
  return 0;
}

/* vector_unit([name]) -> the unit in use, after trying to switch to the named one */
static int l_vector_unit(lua_State *L) {
  if (!lua_isnoneornil(L, 1)) bt_use_unit((bt_unit)luaL_checkoption(L, 1, NULL, bt_unit_names));
  lua_pushstring(L, bt_unit_names[bt_current_unit()]);
  return 1;
}

int bt_open_base(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"clock", l_clock},
      {"location", l_location},
      {"check_memory", l_check_memory},
      {"vector_unit", l_vector_unit},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
