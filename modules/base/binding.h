/* Helpers for binding files, the only files of a module that see Lua. Whatever a binding allocates is
 * userdata, so it is collected even if the binding raises. */
#ifndef BT_BINDING_H
#define BT_BINDING_H

#include <lauxlib.h>
#include <lua.h>

#include "base/array.h"
#include "base/status.h"

#define BT_ARRAY_TYPE "batten.array"

/* Pushes "file:line: " for the innermost caller outside Batten's own Lua, or "" if there is none. */
void bt_push_location(lua_State *L);

/* Raises a printf-style message at the user's line. */
__attribute__((format(printf, 2, 3), noreturn)) void bt_error(lua_State *L, const char *format, ...);

/* Raises unless the status is BT_OK. */
void bt_check_status(lua_State *L, bt_status status);

/* Raises, naming the size, if `bytes` are more than the process can hold. */
void bt_check_memory(lua_State *L, double bytes, const char *what);

/* Pushes uninitialized userdata for count items of the size. */
void *bt_push_block(lua_State *L, size_t count, size_t size);

/* Push a new, uninitialized array. */
bt_array *bt_push_vector(lua_State *L, size_t n);
bt_array *bt_push_matrix(lua_State *L, size_t rows, size_t cols);
bt_array *bt_push_like(lua_State *L, const bt_array *shape);

bt_array *bt_push_zeros(lua_State *L, size_t rows, size_t cols, bool is_matrix);
bt_array *bt_push_copy(lua_State *L, const bt_array *source);

/* The array at the index, or NULL if it is anything else. */
bt_array *bt_test_array(lua_State *L, int index);

/* The array at the index. A list of numbers, a list of rows, or a value whose __array metamethod returns one
 * of these is converted, and the new array takes its place on the stack. */
bt_array *bt_check_array(lua_State *L, int index);

/* As bt_check_array, but NULL for nil. */
bt_array *bt_opt_array(lua_State *L, int index);

/* A whole number, zero or more; `what` names it in the error. */
size_t bt_check_size(lua_State *L, int index, const char *what);

/* Pushes a matrix that keeps the present values of the array at the index. A large one shares its numbers
 * until either is written to. */
void bt_push_snapshot(lua_State *L, int index);

/* To be called before writing to an array that a user may hold. */
void bt_will_write(lua_State *L, int index);

#endif
