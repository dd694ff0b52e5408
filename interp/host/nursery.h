/* Where the program's Lua state keeps its first small objects. */
#ifndef BT_NURSERY_H
#define BT_NURSERY_H

#include <lua.h>

/* For one state of a process. */
void bt_use_nursery(lua_State *L);

/* Puts off the running collector's next cycle until the state has grown by what the nursery holds. */
void bt_postpone_collection(lua_State *L);

#endif
