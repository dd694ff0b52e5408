#include <lualib.h>

#include "interp/bind.h"
#include "interp/registry.h"

int main(int argc, char **argv) {
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  luaL_requiref(L, "batten", luaopen_batten, 0);
  (void)luaL_dostring(L, "for name, value in pairs(require 'batten') do _G[name] = value end");
  lua_newtable(L);
  for (int i = 0; i < argc; i++) {
    lua_pushstring(L, argv[i]);
    lua_rawseti(L, -2, i - 1);
  }
  lua_setglobal(L, "arg");
  int failed = argc > 1 && luaL_dofile(L, argv[1]);
  if (failed) (void)fprintf(stderr, "%s\n", lua_tostring(L, -1));
  lua_close(L);
  return failed;
}
