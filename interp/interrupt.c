#include "interp/interrupt.h"

#include <string.h>

#include "base/binding.h"

/* Both count Lua instructions. */
enum { POLL_PERIOD = 1000, GRACE = 1000 };

static int grace_left;

static bool in_own_code(lua_State *L, lua_Debug *frame) {
  lua_getinfo(L, "S", frame);
  return strncmp(frame->source, "=[batten]", strlen("=[batten]")) == 0;
}

/* Raises at every instruction of the user's code, so that no pcall can carry on. Batten's own code is allowed
 * a few instructions after each error, to release what it holds. */
static void hook(lua_State *L, lua_Debug *frame) {
  int period = bt_interrupted ? 1 : POLL_PERIOD;
  if (lua_gethookcount(L) != period) lua_sethook(L, hook, LUA_MASKCOUNT, period);
  if (!bt_interrupted || (in_own_code(L, frame) && grace_left-- > 0)) return;
  grace_left = GRACE;
  bt_check_status(L, BT_INTERRUPTED);
}

/* coroutine.create or .wrap, whichever is the upvalue. A hook belongs to one thread, and the signal handler
 * cannot tell which is running, so each coroutine polls. */
static int l_new_coroutine(lua_State *L) {
  lua_tocfunction(L, lua_upvalueindex(1))(L);
  int result = lua_gettop(L);
  if (lua_isfunction(L, result)) lua_getupvalue(L, result, 1);
  if (lua_isthread(L, -1)) lua_sethook(lua_tothread(L, -1), hook, LUA_MASKCOUNT, POLL_PERIOD);
  lua_settop(L, result);
  return 1;
}

static void watch_constructor(lua_State *L, const char *constructor) {
  lua_getglobal(L, "coroutine");
  lua_getfield(L, -1, constructor);
  lua_pushcclosure(L, l_new_coroutine, 1);
  lua_setfield(L, -2, constructor);
  lua_pop(L, 1);
}

void bt_watch_coroutines(lua_State *L) {
  watch_constructor(L, "create");
  watch_constructor(L, "wrap");
}

void bt_interrupt(lua_State *L) {
  bt_interrupted = 1;
  lua_sethook(L, hook, LUA_MASKCOUNT, 1); /* the one call that Lua allows in a signal handler */
}

bool bt_end_interruption(lua_State *L) {
  if (!bt_interrupted) return false;
  lua_sethook(L, NULL, 0, 0);
  grace_left = 0;
  bt_interrupted = 0;
  return true;
}
