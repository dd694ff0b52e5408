/* What the program's Lua half, interp/program.lua, needs from C. The class Host there describes it. */
#ifndef BT_SERVICES_H
#define BT_SERVICES_H

#include <lua.h>

void bt_push_services(lua_State *L);

#endif
