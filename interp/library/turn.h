/* A turn is one call of the C API. The core has one flag for interruptions and OpenBLAS one count of threads,
 * so turns never overlap. Whatever one changes of the caller's settings, its end puts back. */
#ifndef BT_LIBRARY_TURN_H
#define BT_LIBRARY_TURN_H

#include <locale.h>
#include <lua.h>
#include <stdbool.h>

typedef struct {
  lua_State *L;
  locale_t locale; /* the caller's, like the two below */
  int threads, levels;
  bool heeds_sigint;
} bt_turn;

/* Waits for its turn. Numbers are then written and read with a decimal point. */
bt_turn bt_begin_turn(lua_State *L, bool heed_sigint);

/* Returns whether SIGINT interrupted it. */
bool bt_end_turn(const bt_turn *turn);

#endif
