#include "base/binding.h"

#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/memory.h"

enum { CACHE_LINE = 64, COLLECT_FIRST = 128 << 20 };

void bt_push_location(lua_State *L) {
  lua_Debug frame;
  for (int level = 1; lua_getstack(L, level, &frame); level++) {
    lua_getinfo(L, "Sl", &frame);
    if (frame.currentline > 0 && strncmp(frame.source, "=[batten]", strlen("=[batten]")) != 0) {
      lua_pushfstring(L, "%s:%d: ", frame.short_src, frame.currentline);
      return;
    }
  }
  lua_pushliteral(L, "");
}

void bt_error(lua_State *L, const char *format, ...) {
  char message[1024];
  va_list values;
  va_start(values, format);
  (void)vsnprintf(message, sizeof message, format, values);
  va_end(values);
  bt_push_location(L);
  lua_pushstring(L, message);
  lua_concat(L, 2);
  lua_error(L);
  __builtin_unreachable();
}

void bt_check_status(lua_State *L, bt_status status) {
  if (status != BT_OK) bt_error(L, "%s", bt_status_text(status));
}

void bt_check_memory(lua_State *L, double bytes, const char *what) {
  const double trifle =
      1e6; /* less than the process already holds; it spares small scripts reading the limits */
  if (bytes > trifle && bytes > bt_memory_limit())
    bt_error(L, "%s needs %.3g GB of memory, and this process can have %.3g GB", what, bytes / 1e9,
             bt_memory_limit() / 1e9);
}

/* The collector paces itself by the heap's size, so it would let a second huge block join a dead one, and a
 * large heap grow by half. A large block is quick to collect, so there it counts several times over. */
static void collect_before(lua_State *L, double bytes) {
  enum { LARGE_HEAP_KB = 150000, LARGE_BLOCK = 1000000, TIMES_MORE = 3 };
  if (bytes >= COLLECT_FIRST)
    lua_gc(L, LUA_GCCOLLECT);
  else if (bytes >= LARGE_BLOCK && lua_gc(L, LUA_GCCOUNT) > LARGE_HEAP_KB && lua_gc(L, LUA_GCISRUNNING))
    lua_gc(L, LUA_GCSTEP, (int)(TIMES_MORE * bytes / 1024));
}

static void *push_bytes(lua_State *L, double bytes, const char *what) {
  bt_check_memory(L, bytes, what);
  collect_before(L, bytes);
  luaL_checkstack(L, 4, NULL);
  void *block = lua_newuserdatauv(L, (size_t)bytes, 0);
  bt_advise_large(block, (size_t)bytes);
  return block;
}

void *bt_push_block(lua_State *L, size_t count, size_t size) {
  return push_bytes(L, (double)count * (double)size, "the working space");
}

/* An array is `shared` while a snapshot may be reading its numbers. */
typedef struct {
  bt_array array;
  bool shared;
} held_array;

static bt_array *push_array(lua_State *L, size_t rows, size_t cols, bool is_matrix) {
  double bytes = (double)rows * (double)cols * sizeof(double);
  size_t slack = bytes >= 4096 ? CACHE_LINE : 0;
  held_array *a = push_bytes(L, bytes + (double)(sizeof *a + slack), "the array");
  char *data = (char *)(a + 1);
  if (slack) data += CACHE_LINE - (uintptr_t)data % CACHE_LINE;
  *a = (held_array){{rows, cols, is_matrix, (double *)data}, false};
  luaL_setmetatable(L, BT_ARRAY_TYPE);
  return &a->array;
}

bt_array *bt_push_vector(lua_State *L, size_t n) { return push_array(L, n, 1, false); }

bt_array *bt_push_matrix(lua_State *L, size_t rows, size_t cols) { return push_array(L, rows, cols, true); }

bt_array *bt_push_like(lua_State *L, const bt_array *shape) {
  return push_array(L, shape->rows, shape->cols, shape->is_matrix);
}

bt_array *bt_push_zeros(lua_State *L, size_t rows, size_t cols, bool is_matrix) {
  bt_array *a = push_array(L, rows, cols, is_matrix);
  bt_fill(a->data, bt_count(a), 0);
  return a;
}

bt_array *bt_push_copy(lua_State *L, const bt_array *source) {
  bt_array *a = bt_push_like(L, source);
  bt_copy(a->data, source->data, bt_count(a) * sizeof(double));
  return a;
}

/* Pushes the table from each array whose numbers lie in another value to that value. */
static void push_owners(lua_State *L) {
  if (luaL_getsubtable(L, LUA_REGISTRYINDEX, "batten.owners")) return;
  lua_createtable(L, 0, 1);
  lua_pushliteral(L, "k");
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
}

void bt_push_snapshot(lua_State *L, int index) {
  held_array *source = (held_array *)bt_check_array(L, index = lua_absindex(L, index));
  if (bt_count(&source->array) < 10000) {
    bt_push_copy(L, &source->array)->is_matrix = true;
    return;
  }
  held_array *view = (held_array *)push_array(L, 0, 0, true);
  source->shared = true;
  *view = *source;
  view->array.is_matrix = true;
  push_owners(L);
  lua_pushvalue(L, -2);
  lua_pushvalue(L, index);
  if (lua_rawget(L, -3) == LUA_TNIL) lua_copy(L, index, -1);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

void bt_will_write(lua_State *L, int index) {
  held_array *a = lua_touserdata(L, index);
  if (!a->shared) return;
  index = lua_absindex(L, index);
  push_owners(L);
  lua_pushvalue(L, index);
  double *data = bt_push_copy(L, &a->array)->data;
  lua_rawset(L, -3);
  lua_pop(L, 1);
  a->array.data = data;
  a->shared = false;
}

bt_array *bt_test_array(lua_State *L, int index) { return luaL_testudata(L, index, BT_ARRAY_TYPE); }

/* Reads count numbers of the list at the index into out, `stride` apart. */
static void read_numbers(lua_State *L, int list, size_t count, double *out, size_t stride) {
  for (size_t i = 0; i < count; i++) {
    int type = lua_geti(L, list, (lua_Integer)i + 1);
    if (type == LUA_TSTRING)
      bt_error(L, "numbers expected, but row %zu holds the text \"%.60s\"", i + 1, lua_tostring(L, -1));
    if (type != LUA_TNUMBER)
      bt_error(L, "numbers expected, but element %zu is a %s", i + 1, luaL_typename(L, -1));
    out[i * stride] = lua_tonumber(L, -1);
    lua_pop(L, 1);
  }
}

static size_t row_length(lua_State *L, int index, size_t row) {
  const bt_array *a = bt_test_array(L, index);
  if (a ? a->is_matrix : !lua_istable(L, index))
    bt_error(L, "row %zu of the matrix is not a list of numbers", row);
  return a ? a->rows : lua_rawlen(L, index);
}

static void push_from_rows(lua_State *L, int list, size_t rows) {
  lua_rawgeti(L, list, 1);
  size_t cols = row_length(L, -1, 1);
  lua_pop(L, 1);
  bt_array *a = bt_push_matrix(L, rows, cols);
  for (size_t i = 0; i < rows; i++) {
    lua_rawgeti(L, list, (lua_Integer)i + 1);
    size_t length = row_length(L, -1, i + 1);
    if (length != cols)
      bt_error(L, "row %zu of the matrix has %zu values, but row 1 has %zu", i + 1, length, cols);
    read_numbers(L, lua_gettop(L), cols, a->data + i, rows);
    lua_pop(L, 1);
  }
}

static void push_from_list(lua_State *L, int list) {
  size_t n = lua_rawlen(L, list);
  lua_pushnil(L);
  if (n == 0 && lua_next(L, list))
    bt_error(L, "an array or a list of numbers expected, got a table of named fields");
  if (n > 0) lua_pop(L, 1);
  int first = lua_rawgeti(L, list, 1);
  lua_pop(L, 1);
  if (first == LUA_TTABLE || first == LUA_TUSERDATA)
    push_from_rows(L, list, n);
  else
    read_numbers(L, list, n, bt_push_vector(L, n)->data, 1);
}

bt_array *bt_check_array(lua_State *L, int index) {
  bt_array *a = bt_test_array(L, index);
  if (a) return a;
  index = lua_absindex(L, index);
  if (!lua_isnone(L, index) && luaL_callmeta(L, index, "__array")) {
    lua_replace(L, index);
    return bt_check_array(L, index);
  }
  if (!lua_istable(L, index))
    bt_error(L, "an array or a list of numbers expected, got %s", luaL_typename(L, index));
  if (luaL_getmetafield(L, index, "__name") == LUA_TSTRING)
    bt_error(L, "an array or a list of numbers expected, got %s", lua_tostring(L, -1));
  push_from_list(L, index);
  lua_replace(L, index);
  return lua_touserdata(L, index);
}

bt_array *bt_opt_array(lua_State *L, int index) {
  return lua_isnoneornil(L, index) ? NULL : bt_check_array(L, index);
}

size_t bt_check_size(lua_State *L, int index, const char *what) {
  double n = lua_type(L, index) == LUA_TNUMBER ? lua_tonumber(L, index) : -1;
  if (!(n >= 0 && n == floor(n) && n < 0x1p63))
    bt_error(L, "%s must be a whole number, zero or more, not %s", what,
             lua_isnone(L, index) ? "nil" : luaL_tolstring(L, index, NULL));
  return (size_t)n;
}
