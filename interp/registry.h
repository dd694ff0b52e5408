/* Batten's modules, native and Lua, and the entry point that loads them. */
#ifndef BT_REGISTRY_H
#define BT_REGISTRY_H

#include <lua.h>

#define BT_VERSION "0.2.0"

typedef struct {
  const char *name, *code;
  size_t size;
} bt_chunk;

/* The Lua layer as bytecode, written by tools/embed.lua in the order of the names. */
extern const bt_chunk bt_chunks[];
extern const size_t bt_chunk_count;

/* For a state of Batten's own. Arrays live inside their userdata; the generational collector lets large dead
 * ones pile up, and so does the usual pause of 200. */
void bt_pace_collector(lua_State *L);

/* Returns the table of public names and sets no global. It also makes `require "batten.internal"` give the
 * function that loads Batten's own modules by name, for the host and the tests. */
__attribute__((visibility("default"))) int luaopen_batten(lua_State *L);

#endif
