#include "interp/library/values.h"

#include "base/binding.h"
#include "base/memory.h"

enum { DEEPEST = 100 }; /* as in calls.lua */

static void push_array(lua_State *L, const batten_value *value) {
  bt_array *array = value->type == BATTEN_MATRIX ? bt_push_matrix(L, value->count, value->cols)
                                                 : bt_push_vector(L, value->count);
  if (bt_count(array) == 0) {
    /* An empty matrix takes no memory, but loops still run along its other side. */
    bt_check_memory(L, ((double)array->rows + (double)array->cols) * sizeof(double), "the array");
    return;
  }
  if (!value->numbers) bt_error(L, "an array's numbers are NULL");
  bt_copy(array->data, value->numbers, bt_count(array) * sizeof(double));
}

static void push_nested(lua_State *L, int calls, const batten_value *value, int depth);

/* A table becomes the list of { name, column } that data.table takes. */
static void push_items(lua_State *L, int calls, const batten_value *value,
                       int depth) { // NOLINT(misc-no-recursion)
  if (value->count > 0 && !value->items) bt_error(L, "the items of a list, record or table are NULL");
  lua_newtable(L);
  for (size_t k = 0; k < value->count; k++) {
    const batten_value *item = value->items + k;
    if (value->type != BATTEN_LIST && !item->name)
      bt_error(L, "item %zu of a record or table has no name", k + 1);
    if (value->type == BATTEN_LIST && item->type == BATTEN_NIL)
      bt_error(L, "item %zu of a list is nil, which a Lua list cannot hold", k + 1);
    push_nested(L, calls, item, depth + 1);
    if (value->type == BATTEN_TABLE) {
      lua_createtable(L, 2, 0);
      lua_insert(L, -2);
      lua_rawseti(L, -2, 2);
      lua_pushstring(L, item->name);
      lua_rawseti(L, -2, 1);
    }
    if (value->type == BATTEN_RECORD)
      lua_setfield(L, -2, item->name);
    else
      lua_rawseti(L, -2, (lua_Integer)k + 1);
  }
}

/* Replaces the value on top by what a function of calls.lua makes of it. */
static void apply(lua_State *L, int calls, const char *name) {
  lua_getfield(L, calls, name);
  lua_insert(L, -2);
  lua_call(L, 1, 1);
}

static void push_nested(lua_State *L, int calls, const batten_value *value,
                        int depth) { // NOLINT(misc-no-recursion)
  if (depth > DEEPEST) bt_error(L, "a value is nested more than %d deep, or holds itself", DEEPEST);
  luaL_checkstack(L, 4, NULL);
  switch (value->type) {
  case BATTEN_NIL:
    lua_pushnil(L);
    return;
  case BATTEN_BOOLEAN:
    lua_pushboolean(L, value->integer != 0);
    return;
  case BATTEN_INTEGER:
    lua_pushinteger(L, value->integer);
    return;
  case BATTEN_NUMBER:
    lua_pushnumber(L, value->number);
    return;
  case BATTEN_TEXT:
    if (!value->text) bt_error(L, "a text is NULL");
    lua_pushstring(L, value->text);
    return;
  case BATTEN_VECTOR:
  case BATTEN_MATRIX:
    push_array(L, value);
    return;
  case BATTEN_LIST:
  case BATTEN_RECORD:
  case BATTEN_TABLE:
    push_items(L, calls, value, depth);
    if (value->type == BATTEN_TABLE) apply(L, calls, "table");
    return;
  case BATTEN_FUNCTION:
    lua_pushinteger(L, value->function);
    apply(L, calls, "held");
    return;
  }
  bt_error(L, "%d is no type of value", (int)value->type);
}

void bt_push_value(lua_State *L, int calls, const batten_value *value) { push_nested(L, calls, value, 0); }

/* The list of parcels is on top, and the block of their values goes into it. */
static void read_items(lua_State *L, batten_value *value) { // NOLINT(misc-no-recursion)
  value->count = lua_rawlen(L, -1);
  batten_value *items = bt_push_block(L, value->count, sizeof *items);
  lua_setfield(L, -2, "block");
  value->items = items;
  for (size_t k = 0; k < value->count; k++) {
    lua_rawgeti(L, -1, (lua_Integer)k + 1);
    bt_read_parcel(L, items + k);
    lua_pop(L, 1);
  }
}

void bt_read_parcel(lua_State *L, batten_value *value) { // NOLINT(misc-no-recursion)
  static const char *const types[] = {"nil",    "boolean", "integer", "float", "string",   "vector",
                                      "matrix", "list",    "record",  "table", "function", NULL};
  luaL_checkstack(L, 4, NULL);
  lua_getfield(L, -1, "type");
  lua_getfield(L, -2, "name");
  *value =
      (batten_value){.type = (batten_type)luaL_checkoption(L, -2, NULL, types), .name = lua_tostring(L, -1)};
  lua_getfield(L, -3, "content");
  const bt_array *array = bt_test_array(L, -1);
  if (array) {
    value->count = array->rows;
    value->cols = array->cols;
    value->numbers = array->data;
  } else if (lua_istable(L, -1)) {
    read_items(L, value);
  } else if (value->type == BATTEN_TEXT) {
    value->text = lua_tostring(L, -1);
  } else if (value->type == BATTEN_NUMBER) {
    value->number = lua_tonumber(L, -1);
  } else {
    value->integer = value->type == BATTEN_BOOLEAN ? lua_toboolean(L, -1) : lua_tointeger(L, -1);
  }
  lua_pop(L, 3);
}
