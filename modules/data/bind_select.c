/* The loops that choose, rank and join the rows of tables. Indices count from 1 and are held in vectors. */
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "data/bind.h"

static bool passes(double mark) { return mark != 0 && !isnan(mark); }

/* A number passes as it would in a mask, although Lua holds 0 to be true. */
static bool value_passes(lua_State *L, int index) {
  return lua_type(L, index) == LUA_TNUMBER ? passes(lua_tonumber(L, index)) : lua_toboolean(L, index);
}

/* marked(mask) -> the indices of its elements that are neither 0 nor missing */
static int l_marked(lua_State *L) {
  const bt_array *mask = bt_check_array(L, 1);
  size_t count = 0;
  for (size_t i = 0; i < mask->rows; i++) count += passes(mask->data[i]);
  double *out = bt_push_vector(L, count)->data;
  for (size_t i = 0, k = 0; k < count; i++) {
    out[k] = (double)i + 1;
    k += passes(mask->data[i]);
  }
  return 1;
}

/* Pushes element i of the list or vector at the index, or row i of a matrix. */
static void push_element(lua_State *L, int index, size_t i) {
  const bt_array *a = lua_touserdata(L, index);
  if (!a) {
    lua_rawgeti(L, index, (lua_Integer)i + 1);
  } else if (!a->is_matrix) {
    lua_pushnumber(L, a->data[i]);
  } else {
    double *row = bt_push_vector(L, a->cols)->data;
    for (size_t j = 0; j < a->cols; j++) row[j] = bt_column(a, j)[i];
  }
}

/* row[key], for a row that holds its number. Upvalue 1 gives the column for a key. */
static int l_cell(lua_State *L) {
  const size_t *row = lua_touserdata(L, 1);
  lua_gettable(L, lua_upvalueindex(1));
  push_element(L, 2, *row);
  return 1;
}

/* mask(test, n, source, by_name) -> 1 for each of n rows that passes, else 0. The test is given each element
 * of the source or, if that gives columns by name, one view that moves down the rows. */
static int l_mask(lua_State *L) {
  size_t n = bt_check_size(L, 2, "the rows");
  bool by_name = lua_toboolean(L, 4);
  lua_settop(L, 3);
  size_t *row = bt_push_block(L, 1, sizeof *row);
  lua_newtable(L);
  lua_pushliteral(L, "a row of a table");
  lua_setfield(L, -2, "__name");
  lua_pushvalue(L, 3);
  lua_pushcclosure(L, l_cell, 1);
  lua_setfield(L, -2, "__index");
  lua_setmetatable(L, 4);
  double *mask = bt_push_vector(L, n)->data;
  for (size_t i = 0; i < n; i++) {
    if (bt_interrupted) bt_check_status(L, BT_INTERRUPTED);
    *row = i;
    lua_pushvalue(L, 1);
    if (by_name)
      lua_pushvalue(L, 4);
    else
      push_element(L, 3, i);
    lua_call(L, 1, 1);
    mask[i] = value_passes(L, -1);
    lua_pop(L, 1);
  }
  return 1;
}

/* take_list(list, indices) -> a list of those elements */
static int l_take_list(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  const bt_array *indices = bt_check_array(L, 2);
  lua_createtable(L, indices->rows < INT_MAX ? (int)indices->rows : 0, 0);
  for (size_t i = 0; i < indices->rows; i++) {
    lua_rawgeti(L, 1, (lua_Integer)indices->data[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

/* stray_index(indices, n) -> the position of the first that is not one of 1 to n, if any */
static int l_stray_index(lua_State *L) {
  const bt_array *indices = bt_check_array(L, 1);
  double n = luaL_checknumber(L, 2);
  for (size_t i = 0; i < indices->rows; i++) {
    double index = indices->data[i];
    if (index >= 1 && index <= n && index == (double)(ptrdiff_t)index) continue;
    lua_pushinteger(L, (lua_Integer)i + 1);
    return 1;
  }
  return 0;
}

typedef struct {
  const char *text;
  size_t length, code;
} label;

static int compare_labels(const void *left, const void *right) {
  const label *a = left, *b = right;
  int order = memcmp(a->text, b->text, a->length < b->length ? a->length : b->length);
  return order ? order : (a->length > b->length) - (a->length < b->length);
}

/* Numbers the distinct strings of the list at index 1 from 0, as they first appear, and returns how many. */
static size_t encode(lua_State *L, bt_array *codes, label *labels) {
  size_t count = 0;
  lua_newtable(L);
  for (size_t i = 0; i < codes->rows; i++) {
    if (bt_interrupted) bt_check_status(L, BT_INTERRUPTED);
    if (lua_rawgeti(L, 1, (lua_Integer)i + 1) != LUA_TSTRING)
      bt_error(L, "row %zu of a column of text holds a %s", i + 1, luaL_typename(L, -1));
    if (lua_rawget(L, -2) != LUA_TNIL) {
      codes->data[i] = lua_tonumber(L, -1);
    } else {
      lua_rawgeti(L, 1, (lua_Integer)i + 1);
      labels[count].text = lua_tolstring(L, -1, &labels[count].length);
      labels[count].code = count;
      codes->data[i] = (double)count++;
      lua_pushnumber(L, codes->data[i]);
      lua_rawset(L, -4);
    }
    lua_pop(L, 1);
  }
  return count;
}

/* look_up(keys, numbers, make) -> numbers[key] for each, or make(key) where there is none */
static int l_look_up(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  luaL_checktype(L, 2, LUA_TTABLE);
  luaL_checktype(L, 3, LUA_TFUNCTION);
  bt_array *found = bt_push_vector(L, lua_rawlen(L, 1));
  for (size_t i = 0; i < found->rows; i++) {
    lua_rawgeti(L, 1, (lua_Integer)i + 1);
    if (lua_rawget(L, 2) == LUA_TNIL) {
      lua_pop(L, 1);
      lua_pushvalue(L, 3);
      lua_rawgeti(L, 1, (lua_Integer)i + 1);
      lua_call(L, 1, 1);
    }
    found->data[i] = lua_tonumber(L, -1);
    lua_pop(L, 1);
  }
  return 1;
}

/* ranks(texts) -> each one's place among the distinct texts, in the order of their bytes; "" is missing */
static int l_ranks(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_settop(L, 1);
  bt_array *ranks = bt_push_vector(L, lua_rawlen(L, 1));
  label *labels = bt_push_block(L, ranks->rows, sizeof *labels);
  size_t count = encode(L, ranks, labels);
  qsort(labels, count, sizeof *labels, compare_labels);
  double *of_code = bt_push_block(L, count, sizeof *of_code);
  for (size_t k = 0; k < count; k++) of_code[labels[k].code] = labels[k].length > 0 ? (double)k + 1 : NAN;
  for (size_t i = 0; i < ranks->rows; i++) ranks->data[i] = of_code[(size_t)ranks->data[i]];
  lua_settop(L, 2);
  return 1;
}

/* stack_arrays(list) -> the arrays, which have as many columns each, one below the other */
static int l_stack_arrays(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_Integer count = (lua_Integer)lua_rawlen(L, 1);
  bt_array whole = {0};
  for (lua_Integer k = 1; k <= count; k++) {
    lua_rawgeti(L, 1, k);
    const bt_array *part = luaL_checkudata(L, -1, BT_ARRAY_TYPE);
    if (k > 1 && part->cols != whole.cols)
      bt_error(L, "data.stack: entry %lld has %zu columns, but entry 1 has %zu", k, part->cols, whole.cols);
    whole = (bt_array){whole.rows + part->rows, part->cols, whole.is_matrix || part->is_matrix, NULL};
    lua_pop(L, 1);
  }
  double *out = bt_push_like(L, &whole)->data;
  for (size_t j = 0; j < whole.cols; j++)
    for (lua_Integer k = 1; k <= count; k++) {
      lua_rawgeti(L, 1, k);
      const bt_array *part = lua_touserdata(L, -1);
      out = mempcpy(out, bt_column(part, j), part->rows * sizeof *out);
      lua_pop(L, 1);
    }
  return 1;
}

void bt_data_add_select(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"marked", l_marked},
      {"mask", l_mask},
      {"take_list", l_take_list},
      {"stray_index", l_stray_index},
      {"ranks", l_ranks},
      {"look_up", l_look_up},
      {"stack_arrays", l_stack_arrays},
      {NULL, NULL},
  };
  bt_data_register(L, BT_DATA_MODULE, functions);
}
