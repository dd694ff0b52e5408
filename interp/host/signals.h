/* Ctrl-C in the program. The first interrupts the state; a second, before that interruption is ended, ends
 * the process. */
#ifndef BT_SIGNALS_H
#define BT_SIGNALS_H

#include <lua.h>

enum { BT_EXIT_INTERRUPTED = 130 };

/* Starts watching on behalf of the main thread L and the coroutines that it will make. */
void bt_watch_interrupts(lua_State *L);

/* From now on the second Ctrl-C only warns, and the third ends the process. */
void bt_warn_before_ending(void);

/* Gives Ctrl-C its default meaning. Call it before the state is closed. */
void bt_stop_watching_interrupts(void);

#endif
