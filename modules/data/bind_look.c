/* Reading and writing the elements, rows and columns of an array. */
#include <limits.h>
#include <math.h>
#include <string.h>

#include "data/arrange.h"
#include "data/bind.h"

static bool is_within(double i, size_t first, size_t last) {
  return i >= (double)first && i <= (double)last && i == (double)(ptrdiff_t)i;
}

static double number_or_nan(lua_State *L, int index) {
  return lua_type(L, index) == LUA_TNUMBER ? lua_tonumber(L, index) : NAN;
}

static const char *text_of(lua_State *L, int index) {
  return lua_type(L, index) == LUA_TNUMBER ? luaL_tolstring(L, index, NULL) : luaL_typename(L, index);
}

/* The argument, one of 1..count, as an offset from 0. */
static size_t check_index(lua_State *L, int index, const char *what, size_t count, const bt_array *a) {
  double i = number_or_nan(L, index);
  if (is_within(i, 1, count)) return (size_t)i - 1;
  if (i != floor(i)) bt_error(L, "the %s must be a whole number, not %s", what, text_of(L, index));
  bt_error(L, "%s %.0f is out of range for %s", what, i, bt_data_shape_of(a).text);
}

static double check_value(lua_State *L, int index) {
  if (lua_type(L, index) != LUA_TNUMBER)
    bt_error(L, "an array holds numbers, not a %s (a missing value is 0/0)", luaL_typename(L, index));
  return lua_tonumber(L, index);
}

static double *element(lua_State *L, const bt_array *a) {
  if (a->cols != 1)
    bt_error(L, "%s takes two indices: use A:get(i, j), A:set(i, j, a), A:row(i) or A:col(j)",
             bt_data_shape_of(a).text);
  return a->data + check_index(L, 2, "index", a->rows, a);
}

/* The array that is being indexed. Its metatable is upvalue 2, which spares a look in the registry. */
static const bt_array *indexed(lua_State *L) {
  const bt_array *a = lua_touserdata(L, 1);
  return a && lua_getmetatable(L, 1) && lua_rawequal(L, -1, lua_upvalueindex(2)) ? a : bt_check_array(L, 1);
}

static int l_index(lua_State *L) {
  const bt_array *a = indexed(L);
  if (lua_type(L, 2) != LUA_TSTRING) {
    if (a->cols == 1 && number_or_nan(L, 2) == (double)a->rows + 1) return 0;
    lua_pushnumber(L, *element(L, a));
    return 1;
  }
  const char *key = lua_tostring(L, 2);
  if (strcmp(key, "rows") == 0 || strcmp(key, "cols") == 0) {
    lua_pushinteger(L, (lua_Integer)(key[0] == 'r' ? a->rows : a->cols));
    return 1;
  }
  lua_pushvalue(L, 2);
  lua_rawget(L, lua_upvalueindex(1));
  return 1;
}

static int l_newindex(lua_State *L) {
  const bt_array *a = indexed(L);
  if (lua_type(L, 2) == LUA_TSTRING) bt_error(L, "cannot set the field '%s' of an array", lua_tostring(L, 2));
  double value = check_value(L, 3);
  bt_will_write(L, 1);
  *element(L, a) = value;
  return 0;
}

static int l_length(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)bt_check_array(L, 1)->rows);
  return 1;
}

static double *entry(lua_State *L) {
  const bt_array *a = bt_check_array(L, 1);
  size_t i = check_index(L, 2, "row", a->rows, a);
  return bt_column(a, check_index(L, 3, "column", a->cols, a)) + i;
}

static int l_get(lua_State *L) {
  lua_pushnumber(L, *entry(L));
  return 1;
}

static int l_set(lua_State *L) {
  bt_check_array(L, 1);
  bt_will_write(L, 1);
  double *place = entry(L);
  *place = check_value(L, 4);
  return 0;
}

static int l_row(lua_State *L) {
  const bt_array *a = bt_check_array(L, 1);
  size_t i = check_index(L, 2, "row", a->rows, a);
  bt_array_slice(a, i, &(bt_array){1, a->cols, true, bt_push_vector(L, a->cols)->data});
  return 1;
}

static int l_col(lua_State *L) {
  const bt_array *a = bt_check_array(L, 1);
  bt_push_copy(L, &(bt_array){a->rows, 1, false, bt_column(a, check_index(L, 2, "column", a->cols, a))});
  return 1;
}

/* a:slice(i [, j]) -> rows i to j, or to the end; j = i - 1 gives none */
static int l_slice(lua_State *L) {
  lua_settop(L, 3);
  const bt_array *a = bt_check_array(L, 1);
  double first = number_or_nan(L, 2), last = lua_isnil(L, 3) ? (double)a->rows : number_or_nan(L, 3);
  if (!is_within(first, 1, a->rows + 1) || !is_within(last, (size_t)first - 1, a->rows))
    bt_error(L, "slice: %s to %s is out of range for %s", text_of(L, 2),
             lua_isnil(L, 3) ? "the end" : text_of(L, 3), bt_data_shape_of(a).text);
  bt_array_slice(a, (size_t)first - 1, bt_data_push(L, (size_t)(last - first + 1), a->cols, a->is_matrix));
  return bt_data_return_part(L);
}

static int l_take(lua_State *L) {
  const bt_array *a = bt_check_array(L, 1), *rows = bt_data_check_vector(L, 2, "take");
  for (size_t i = 0; i < rows->rows; i++)
    if (!is_within(rows->data[i], 1, a->rows))
      bt_error(L, "take: %.15g, at position %zu, is not an index of %s", rows->data[i], i + 1,
               bt_data_shape_of(a).text);
  bt_array_take(a, rows->data, bt_data_push(L, rows->rows, a->cols, a->is_matrix));
  return bt_data_return_part(L);
}

static int l_copy(lua_State *L) {
  bt_push_copy(L, bt_check_array(L, 1));
  return bt_data_return_part(L);
}

static int l_transpose(lua_State *L) {
  const bt_array *a = bt_check_array(L, 1);
  bt_array_transpose(a, bt_push_matrix(L, a->cols, a->rows));
  return 1;
}

static void push_list(lua_State *L, const double *x, size_t n, size_t stride) {
  lua_createtable(L, n < INT_MAX ? (int)n : 0, 0);
  for (size_t i = 0; i < n; i++) {
    lua_pushnumber(L, x[i * stride]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
}

static int l_totable(lua_State *L) {
  const bt_array *a = bt_check_array(L, 1);
  bt_check_memory(L, 16 * (double)bt_count(a) + (a->is_matrix ? 80 * (double)a->rows : 0), "the list");
  if (!a->is_matrix) {
    push_list(L, a->data, a->rows, 1);
    return 1;
  }
  lua_newtable(L);
  for (size_t i = 0; i < a->rows; i++) {
    push_list(L, a->data + i, a->cols, a->rows);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

static int l_map(lua_State *L) {
  const bt_array *a = bt_check_array(L, 1);
  if (lua_isnoneornil(L, 2)) bt_error(L, "map: a function expected, got nil");
  bt_array *out = bt_push_like(L, a);
  for (size_t i = 0; i < bt_count(a); i++) {
    if (bt_interrupted) bt_check_status(L, BT_INTERRUPTED);
    lua_pushvalue(L, 2);
    lua_pushnumber(L, a->data[i]);
    lua_call(L, 1, 1);
    if (lua_type(L, -1) != LUA_TNUMBER)
      bt_error(L, "map: the function must return a number, but gave %s for element %zu", luaL_typename(L, -1),
               i + 1);
    out->data[i] = lua_tonumber(L, -1);
    lua_pop(L, 1);
  }
  return 1;
}

void bt_data_add_look(lua_State *L) {
  static const luaL_Reg metamethods[] = {
      {"__index", l_index}, {"__newindex", l_newindex}, {"__len", l_length}, {NULL, NULL}};
  static const luaL_Reg methods[] = {
      {"get", l_get},     {"set", l_set},   {"row", l_row},     {"col", l_col},
      {"slice", l_slice}, {"take", l_take}, {"t", l_transpose}, {"totable", l_totable},
      {"map", l_map},     {"copy", l_copy}, {NULL, NULL},
  };
  bt_data_register(L, BT_DATA_METHODS, methods);
  lua_pushvalue(L, BT_DATA_METATABLE);
  lua_pushvalue(L, BT_DATA_METHODS);
  lua_pushvalue(L, BT_DATA_METATABLE);
  luaL_setfuncs(L, metamethods, 2);
  lua_pop(L, 1);
}
