/* study.native: putting a script's state back between cases, and the number of threads. */
#include <string.h>

#include "linalg/machine.h"
#include "study/native.h"

/* The bytes that a script can change: an array's numbers, or a generator. NULL for any other value. */
static void *changeable(lua_State *L, int index, size_t *size) {
  bt_array *array = bt_test_array(L, index);
  *size = array ? bt_count(array) * sizeof(double) : lua_rawlen(L, index);
  return array ? array->data : luaL_testudata(L, index, "batten.random");
}

/* Sets in `to` each pair of `from`. */
static void copy_pairs(lua_State *L, int from, int to) {
  for (lua_pushnil(L); lua_next(L, from);) {
    lua_pushvalue(L, -2);
    lua_insert(L, -2);
    lua_rawset(L, to);
  }
}

/* remember(value) -> a copy of a table's pairs, or of the bytes of an array or a generator; else nothing */
static int l_remember(lua_State *L) {
  lua_settop(L, 1);
  if (lua_istable(L, 1)) {
    lua_newtable(L);
    copy_pairs(L, 1, 2);
    return 1;
  }
  size_t size;
  const char *bytes = changeable(L, 1, &size);
  if (bytes) lua_pushlstring(L, bytes, size);
  return bytes != NULL;
}

static void restore_table(lua_State *L, int table, int copy) {
  for (lua_pushnil(L); lua_next(L, table); lua_settop(L, copy + 1)) {
    lua_pushvalue(L, -2);
    if (lua_rawget(L, copy) != LUA_TNIL) continue;
    lua_pushvalue(L, -3);
    lua_pushnil(L);
    lua_rawset(L, table);
  }
  copy_pairs(L, copy, table);
}

/* restore(copies): gives each key the contents that `remember` made of it */
static int l_restore(lua_State *L) {
  lua_settop(L, 1);
  luaL_checktype(L, 1, LUA_TTABLE);
  for (lua_pushnil(L); lua_next(L, 1); lua_settop(L, 2)) {
    if (lua_istable(L, 2) && lua_istable(L, 3)) {
      restore_table(L, 2, 3);
      continue;
    }
    size_t size;
    void *bytes = changeable(L, 2, &size);
    luaL_argcheck(L, bytes && lua_type(L, 3) == LUA_TSTRING && lua_rawlen(L, 3) == size, 1, "not a copy");
    memcpy(bytes, lua_tostring(L, 3), size);
  }
  return 0;
}

/* threads(count) -> the number of threads before, and now */
static int l_threads(lua_State *L) {
  int count = (int)luaL_checkinteger(L, 1);
  lua_pushinteger(L, bt_thread_count());
  lua_pushinteger(L, bt_use_threads(count));
  return 2;
}

/* poll(): raises after Ctrl-C */
static int l_poll(lua_State *L) {
  bt_check_status(L, bt_poll());
  return 0;
}

int bt_open_study(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"remember", l_remember}, {"restore", l_restore}, {"threads", l_threads},
      {"poll", l_poll},         {NULL, NULL},
  };
  luaL_newlib(L, functions);
  bt_study_add_files(L);
  bt_study_add_jobs(L);
  return 1;
}
