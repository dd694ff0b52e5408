/* Between a batten_value and Lua. What needs Batten's Lua is in calls.lua. */
#ifndef BT_LIBRARY_VALUES_H
#define BT_LIBRARY_VALUES_H

#include <lua.h>

#include "interp/library/batten.h"

/* Pushes a copy of the value, or raises. The module of calls.lua is at the absolute index `calls`. */
void bt_push_value(lua_State *L, int calls, const batten_value *value);

/* Fills `value` from the Parcel on top of the stack, which from then on owns all that it points to. */
void bt_read_parcel(lua_State *L, batten_value *value);

#endif
