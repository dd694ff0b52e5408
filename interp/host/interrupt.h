/* Ctrl-C. The first sets bt_interrupted and makes Lua code raise until the host ends the interruption; a
 * second one before then ends the process. */
#ifndef BT_INTERRUPT_H
#define BT_INTERRUPT_H

#include <lua.h>
#include <stdbool.h>

enum { BT_EXIT_INTERRUPTED = 130 };

/* Starts watching on behalf of the main thread L and the coroutines that it will make. */
void bt_watch_interrupts(lua_State *L);

/* From now on the second Ctrl-C only warns, and the third ends the process. */
void bt_warn_before_ending(void);

/* Whether there was a Ctrl-C since the last call. Lua code runs normally again afterwards. */
bool bt_end_interruption(void);

/* Gives Ctrl-C its default meaning. Call it before the state is closed. */
void bt_stop_watching_interrupts(void);

#endif
