#include "base/environment.h"

#include <string.h>
#include <unistd.h>

#include "base/binding.h"

static bool same_name(const char *a, const char *b) {
  size_t length = strcspn(a, "=");
  return length == strcspn(b, "=") && memcmp(a, b, length) == 0;
}

char **bt_push_environment(lua_State *L, int index) {
  luaL_checktype(L, index, LUA_TTABLE);
  size_t count = 0, changes = lua_rawlen(L, index);
  while (environ && environ[count]) count++;
  char **entries = bt_push_block(L, count + changes + 1, sizeof *entries);
  for (size_t k = 0; k < count; k++) entries[k] = environ[k];
  for (size_t c = 1; c <= changes; c++) {
    luaL_argcheck(L, lua_rawgeti(L, index, (lua_Integer)c) == LUA_TSTRING, index,
                  "a list of strings expected");
    const char *change = lua_tostring(L, -1);
    lua_pop(L, 1);
    size_t kept = 0;
    for (size_t k = 0; k < count; k++)
      if (!same_name(entries[k], change)) entries[kept++] = entries[k];
    count = kept;
    if (strchr(change, '=')) entries[count++] = (char *)change;
  }
  entries[count] = NULL;
  return entries;
}
