/* What the binding files of data.native share. */
#ifndef BT_DATA_BIND_H
#define BT_DATA_BIND_H

#include "base/binding.h"
#include "data/text.h"

/* The stack while the module opens: each bt_data_add_* puts its functions into these tables. */
enum { BT_DATA_METATABLE = 1, BT_DATA_METHODS, BT_DATA_MODULE };

void bt_data_add_columns(lua_State *L);
void bt_data_add_files(lua_State *L);
void bt_data_add_grid(lua_State *L);
void bt_data_add_image(lua_State *L);
void bt_data_add_look(lua_State *L);
void bt_data_add_make(lua_State *L);
void bt_data_add_math(lua_State *L);
void bt_data_add_order(lua_State *L);
void bt_data_add_packed(lua_State *L);
void bt_data_add_random(lua_State *L);
void bt_data_add_read(lua_State *L);
void bt_data_add_select(lua_State *L);

void bt_data_register(lua_State *L, int table, const luaL_Reg *functions);

/* "a vector of 3" or "a 2 by 3 matrix", for messages. */
typedef struct {
  char text[64];
} bt_data_shape;
bt_data_shape bt_data_shape_of(const bt_array *a);

/* The array at the index, which must have a single column. */
bt_array *bt_data_check_vector(lua_State *L, int index, const char *who);

/* The open Lua file at the index. */
FILE *bt_data_check_file(lua_State *L, int index);

/* Pushes an empty text, which will free the bytes that it is given; and the open text at index 1. */
bt_text *bt_data_push_text(lua_State *L);
bt_text *bt_data_check_text(lua_State *L);

/* Pushes an uninitialized vector or matrix. */
bt_array *bt_data_push(lua_State *L, size_t rows, size_t cols, bool is_matrix);

/* Pushes an uninitialized array whose size is the arguments `n [, m]` at the index. */
bt_array *bt_data_push_sized(lua_State *L, int index, const char *who);

/* Whether the value at the index is an array of dates; and making the array on top of the stack one. */
bool bt_data_is_dates(lua_State *L, int index);
void bt_data_mark_dates(lua_State *L);

/* Returns the array on top of the stack, which holds elements of the first argument: dates stay dates. */
int bt_data_return_part(lua_State *L);

#endif
