#include "interp/bind.h"

int bt_open_data(lua_State *L) {
  luaL_newmetatable(L, BT_ARRAY_TYPE);
  lua_newtable(L);
  return 1;
}
