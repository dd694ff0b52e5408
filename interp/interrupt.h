/* Stopping a state's work, in Lua code as in the long loops of C. The host decides when. */
#ifndef BT_INTERRUPT_H
#define BT_INTERRUPT_H

#include <lua.h>
#include <stdbool.h>

/* Makes the coroutines that L will create stop too. */
void bt_watch_coroutines(lua_State *L);

/* Sets bt_interrupted, and makes Lua code raise until the interruption is ended. For a signal handler. */
void bt_interrupt(lua_State *L);

/* Whether there was an interruption since the last call. Lua code runs normally again afterwards. */
bool bt_end_interruption(lua_State *L);

#endif
