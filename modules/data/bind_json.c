/* data.json: Lua values to and from JSON, by Jansson, and SHA-256. A vector is a list of numbers and back; a
 * table with a first element is a list, and any other an object. */
#include <jansson.h>
#include <sha2.h>
#include <stdio.h>

#include "base/binding.h"

#define DOCUMENT_TYPE "batten.json"

enum { DEEPEST = 32 };

static int l_release(lua_State *L) {
  json_t **document = lua_touserdata(L, 1);
  json_decref(*document);
  *document = NULL;
  return 0;
}

/* The owner of a document, which frees it when the calling function ends, however it ends. */
static json_t **push_owner(lua_State *L) {
  json_t **document = bt_push_block(L, 1, sizeof(void *));
  *document = NULL;
  luaL_setmetatable(L, DOCUMENT_TYPE);
  lua_toclose(L, -1);
  return document;
}

static void append(lua_State *L, json_t *list, json_t *item) {
  if (json_array_append_new(list, item) != 0) bt_error(L, "only finite numbers and UTF-8 text can be saved");
}

/* Appends the value on top of the stack to a list that is already owned, and pops it. */
static void encode(lua_State *L, json_t *parent) { // NOLINT(misc-no-recursion)
  const bt_array *array = bt_test_array(L, -1);
  size_t length = lua_istable(L, -1) ? lua_rawlen(L, -1) : 0;
  luaL_checkstack(L, 4, NULL);
  append(L, parent,
         array || length                  ? json_array()
         : lua_istable(L, -1)             ? json_object()
         : lua_isboolean(L, -1)           ? json_boolean(lua_toboolean(L, -1))
         : lua_isinteger(L, -1)           ? json_integer(lua_tointeger(L, -1))
         : lua_type(L, -1) == LUA_TNUMBER ? json_real(lua_tonumber(L, -1))
                                          : json_string(lua_tostring(L, -1)));
  json_t *made = json_array_get(parent, json_array_size(parent) - 1);
  for (size_t i = 0; array && i < bt_count(array); i++) append(L, made, json_real(array->data[i]));
  for (size_t i = 0; i < length; i++) {
    lua_rawgeti(L, -1, (lua_Integer)i + 1);
    encode(L, made);
  }
  if (json_is_object(made))
    for (lua_pushnil(L); lua_next(L, -2);) {
      encode(L, parent); /* passes through the parent, so that it has an owner at every moment */
      size_t last = json_array_size(parent) - 1;
      if (json_object_set(made, luaL_checkstring(L, -1), json_array_get(parent, last)) != 0)
        bt_check_status(L, BT_NO_MEMORY);
      json_array_remove(parent, last);
    }
  lua_pop(L, 1);
}

/* write(file, value [, indented]) -> true, or nil and a message. Keys are sorted, and numbers read back
 * exactly. */
static int l_write(lua_State *L) {
  FILE *file = ((luaL_Stream *)luaL_checkudata(L, 1, LUA_FILEHANDLE))->f;
  size_t layout = lua_toboolean(L, 3) ? JSON_INDENT(1) : JSON_COMPACT;
  json_t **document = push_owner(L);
  *document = json_array();
  lua_pushvalue(L, 2);
  encode(L, *document);
  bool written = json_dumpf(json_array_get(*document, 0), file, JSON_SORT_KEYS | layout) == 0;
  return luaL_fileresult(L, written && fputc('\n', file) != EOF, NULL);
}

static bool all_numbers(const json_t *list) {
  for (size_t i = 0; i < json_array_size(list); i++)
    if (!json_is_number(json_array_get(list, i))) return false;
  return true;
}

/* Pushes the value; null, and anything nested too deeply to be ours, is false. */
static void decode(lua_State *L, json_t *value, int depth) { // NOLINT(misc-no-recursion)
  luaL_checkstack(L, 4, NULL);
  if (json_is_number(value)) {
    lua_pushnumber(L, json_number_value(value));
  } else if (json_is_string(value)) {
    lua_pushstring(L, json_string_value(value));
  } else if (json_is_array(value) && all_numbers(value)) {
    bt_array *out = bt_push_vector(L, json_array_size(value));
    for (size_t i = 0; i < out->rows; i++) out->data[i] = json_number_value(json_array_get(value, i));
  } else if (depth < DEEPEST && (json_is_array(value) || json_is_object(value))) {
    lua_newtable(L);
    for (size_t i = 0; i < json_array_size(value); i++) {
      decode(L, json_array_get(value, i), depth + 1);
      lua_rawseti(L, -2, (lua_Integer)i + 1);
    }
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at)) {
      decode(L, json_object_iter_value(at), depth + 1);
      lua_setfield(L, -2, json_object_iter_key(at));
    }
  } else {
    lua_pushboolean(L, json_is_true(value));
  }
}

/* read(text) -> the value, or nil and a message */
static int l_read(lua_State *L) {
  size_t length = 0;
  const char *text = luaL_checklstring(L, 1, &length);
  json_t **document = push_owner(L);
  json_error_t error;
  *document = json_loadb(text, length, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);
  if (*document) {
    decode(L, *document, 0);
    return 1;
  }
  lua_pushnil(L);
  lua_pushfstring(L, "line %d, column %d: %s", error.line, error.column, error.text);
  return 2;
}

/* sha256(list) -> the digest, in hexadecimal, of its strings' bytes and its arrays' little-endian doubles */
static int l_sha256(lua_State *L) {
  SHA2_CTX context;
  SHA256Init(&context);
  for (lua_Integer i = 1; lua_geti(L, 1, i) != LUA_TNIL; lua_pop(L, 1), i++) {
    const bt_array *array = bt_test_array(L, -1);
    size_t length = array ? bt_count(array) * sizeof(double) : 0;
    const void *bytes = array ? (const void *)array->data : luaL_checklstring(L, -1, &length);
    SHA256Update(&context, bytes, length);
  }
  char digest[SHA256_DIGEST_STRING_LENGTH];
  lua_pushstring(L, SHA256End(&context, digest));
  return 1;
}

int bt_open_json(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"write", l_write}, {"read", l_read}, {"sha256", l_sha256}, {NULL, NULL}};
  luaL_newmetatable(L, DOCUMENT_TYPE);
  lua_pushcfunction(L, l_release);
  lua_setfield(L, -2, "__close");
  luaL_newlib(L, functions);
  return 1;
}
