/* data.native: the array type, and the native half of tables and file formats. */
#include "data/bind.h"

#include <stdio.h>

void bt_data_register(lua_State *L, int table, const luaL_Reg *functions) {
  lua_pushvalue(L, table);
  luaL_setfuncs(L, functions, 0);
  lua_pop(L, 1);
}

bt_data_shape bt_data_shape_of(const bt_array *a) {
  bt_data_shape shape;
  if (a->is_matrix)
    (void)snprintf(shape.text, sizeof shape.text, "a %zu by %zu matrix", a->rows, a->cols);
  else
    (void)snprintf(shape.text, sizeof shape.text, "a vector of %zu", a->rows);
  return shape;
}

bt_array *bt_data_check_vector(lua_State *L, int index, const char *who) {
  bt_array *a = bt_check_array(L, index);
  if (a->cols != 1) bt_error(L, "%s: a vector expected, got %s", who, bt_data_shape_of(a).text);
  return a;
}

FILE *bt_data_check_file(lua_State *L, int index) {
  luaL_Stream *stream = luaL_checkudata(L, index, LUA_FILEHANDLE);
  luaL_argcheck(L, stream->closef, index, "the file is closed");
  return stream->f;
}

bt_array *bt_data_push(lua_State *L, size_t rows, size_t cols, bool is_matrix) {
  return is_matrix ? bt_push_matrix(L, rows, cols) : bt_push_vector(L, rows);
}

bt_array *bt_data_push_sized(lua_State *L, int index, const char *who) {
  char what[64];
  (void)snprintf(what, sizeof what, "%s: a size", who);
  size_t rows = bt_check_size(L, index, what);
  if (lua_isnoneornil(L, index + 1)) return bt_push_vector(L, rows);
  size_t cols = bt_check_size(L, index + 1, what);
  /* An empty matrix takes no memory, but loops still run along its other side. */
  if (rows == 0 || cols == 0) bt_check_memory(L, (double)(rows + cols) * sizeof(double), "the array");
  return bt_push_matrix(L, rows, cols);
}

int bt_open_data(lua_State *L) {
  lua_settop(L, 0);
  luaL_newmetatable(L, BT_ARRAY_TYPE);
  lua_newtable(L);
  lua_newtable(L);
  bt_data_add_columns(L);
  bt_data_add_files(L);
  bt_data_add_grid(L);
  bt_data_add_image(L);
  bt_data_add_look(L);
  bt_data_add_make(L);
  bt_data_add_math(L);
  bt_data_add_order(L);
  bt_data_add_packed(L);
  bt_data_add_random(L);
  bt_data_add_read(L);
  bt_data_add_select(L);
  lua_pushvalue(L, BT_DATA_METATABLE);
  lua_setfield(L, BT_DATA_MODULE, "metatable");
  lua_pushvalue(L, BT_DATA_METHODS);
  lua_setfield(L, BT_DATA_MODULE, "methods");
  return 1;
}
