/* base.native: the clock, the machine, the user's line and the count of a call's arguments. */
#include <locale.h>
#include <time.h>

#include "base/binding.h"
#include "base/quota.h"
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

/* quota(root) -> the bytes and the cores that the control groups under that folder allow */
static int l_quota(lua_State *L) {
  const char *root = luaL_checkstring(L, 1);
  lua_pushnumber(L, bt_group_memory(root));
  lua_pushnumber(L, bt_group_cores(root));
  return 2;
}

static int l_leave_locale(lua_State *L) {
  freelocale(uselocale(*(locale_t *)lua_touserdata(L, 1)));
  return 0;
}

/* plain_locale() -> a value for a <close> variable. Until it is closed, this thread writes and reads numbers
 * as C does, whatever os.setlocale was told. */
static int l_plain_locale(lua_State *L) {
  locale_t *before = bt_push_block(L, 1, sizeof(locale_t));
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, l_leave_locale);
  lua_setfield(L, -2, "__close");
  lua_setmetatable(L, -2);
  locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
  if (!plain) bt_check_status(L, BT_NO_MEMORY);
  *before = uselocale(plain);
  return 1;
}

/* vector_unit([name]) -> the unit in use, after trying to switch to the named one */
static int l_vector_unit(lua_State *L) {
  if (!lua_isnoneornil(L, 1)) bt_use_unit((bt_unit)luaL_checkoption(L, 1, NULL, bt_unit_names));
  lua_pushstring(L, bt_unit_names[bt_current_unit()]);
  return 1;
}

enum { LIMITED_FUNCTION = 1, LIMITED_MOST, LIMITED_REFUSE, LIMITED_WHO, LIMITED_ADVICE };

static void check_count(lua_State *L) {
  int count = lua_gettop(L), most = (int)lua_tointeger(L, lua_upvalueindex(LIMITED_MOST));
  if (count <= most) return;
  luaL_checkstack(L, count - most + 3, "too many arguments");
  for (int k = LIMITED_REFUSE; k <= LIMITED_ADVICE; k++) lua_pushvalue(L, lua_upvalueindex(k));
  for (int k = most + 1; k <= count; k++) lua_pushvalue(L, k);
  lua_call(L, count - most + 2, 0);
}

/* A C function without upvalues can run in our frame, which spares `A:get(i, j)` a second call. */
static int call_directly(lua_State *L) {
  check_count(L);
  return lua_tocfunction(L, lua_upvalueindex(LIMITED_FUNCTION))(L);
}

static int all_results(lua_State *L, int status, lua_KContext context) {
  (void)status;
  (void)context;
  return lua_gettop(L);
}

static int call_through_lua(lua_State *L) {
  check_count(L);
  lua_pushvalue(L, lua_upvalueindex(LIMITED_FUNCTION));
  lua_insert(L, 1);
  lua_callk(L, lua_gettop(L) - 1, LUA_MULTRET, 0, all_results);
  return lua_gettop(L);
}

/* limited(fn, most, refuse, who, advice) -> fn, which first calls refuse(who, advice, ...) with any arguments
 * after the first `most` */
static int l_limited(lua_State *L) {
  bool direct = lua_iscfunction(L, LIMITED_FUNCTION) && !lua_getupvalue(L, LIMITED_FUNCTION, 1);
  lua_settop(L, LIMITED_ADVICE);
  lua_pushcclosure(L, direct ? call_directly : call_through_lua, LIMITED_ADVICE);
  return 1;
}

int bt_open_base(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"clock", l_clock},
      {"limited", l_limited},
      {"location", l_location},
      {"check_memory", l_check_memory},
      {"vector_unit", l_vector_unit},
      {"quota", l_quota},
      {"plain_locale", l_plain_locale},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
