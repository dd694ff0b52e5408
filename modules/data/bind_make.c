/* The constructors of arrays. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "data/arrange.h"
#include "data/bind.h"

/* array(x) -> x if it is an array, else its conversion */
static int l_array(lua_State *L) {
  bt_check_array(L, 1);
  lua_settop(L, 1);
  return 1;
}

static int l_is_array(lua_State *L) {
  lua_pushboolean(L, bt_test_array(L, 1) != NULL);
  return 1;
}

static int l_is_matrix(lua_State *L) {
  const bt_array *a = bt_test_array(L, 1);
  lua_pushboolean(L, a && a->is_matrix);
  return 1;
}

/* reshape(a, rows [, cols]) -> a copy with the same elements, in column-major order */
static int l_reshape(lua_State *L) {
  const bt_array *a = bt_check_array(L, 1);
  bt_array *out = bt_data_push_sized(L, 2, "reshape");
  if (bt_count(out) != bt_count(a))
    bt_error(L, "reshape: %s cannot become %s", bt_data_shape_of(a).text, bt_data_shape_of(out).text);
  bt_copy(out->data, a->data, bt_count(a) * sizeof(double));
  return 1;
}

/* snapshot(a) -> a matrix with its present values */
static int l_snapshot(lua_State *L) {
  bt_push_snapshot(L, 1);
  return 1;
}

static int l_vector(lua_State *L) {
  const bt_array *a = bt_check_array(L, 1);
  if (a->cols != 1 && a->rows != 1)
    bt_error(L, "data.vector: a list of numbers expected, got %s", bt_data_shape_of(a).text);
  bt_push_copy(L, &(bt_array){bt_count(a), 1, false, a->data});
  return 1;
}

static int l_matrix(lua_State *L) {
  const bt_array *a = bt_check_array(L, 1);
  bt_push_copy(L, &(bt_array){a->rows, a->rows == 0 && !a->is_matrix ? 0 : a->cols, true, a->data});
  return 1;
}

/* columns{u, v, ...} -> the vectors and matrices side by side */
static int l_columns(lua_State *L) {
  if (lua_gettop(L) != 1 || !lua_istable(L, 1) || lua_getmetatable(L, 1))
    bt_error(L, "data.columns: one list of vectors expected, as in data.columns{ x, y }");
  lua_Integer count = (lua_Integer)lua_rawlen(L, 1);
  size_t rows = 0, cols = 0;
  lua_newtable(L);
  for (lua_Integer j = 1; j <= count; j++) {
    lua_rawgeti(L, 1, j);
    const bt_array *part = bt_check_array(L, -1);
    if (j > 1 && part->rows != rows)
      bt_error(L, "data.columns: column %lld has %zu values, but column 1 has %zu", j, part->rows, rows);
    rows = part->rows;
    cols += part->cols;
    lua_rawseti(L, 2, j);
  }
  double *out = bt_push_matrix(L, rows, cols)->data;
  for (lua_Integer j = 1; j <= count; j++) {
    lua_rawgeti(L, 2, j);
    const bt_array *part = lua_touserdata(L, -1);
    out = mempcpy(out, part->data, bt_count(part) * sizeof(double));
    lua_pop(L, 1);
  }
  return 1;
}

static int push_filled(lua_State *L, const char *who, double value) {
  bt_array *a = bt_data_push_sized(L, 1, who);
  bt_fill(a->data, bt_count(a), value);
  return 1;
}

static int l_zeros(lua_State *L) { return push_filled(L, "data.zeros", 0); }

static int l_ones(lua_State *L) { return push_filled(L, "data.ones", 1); }

static int l_eye(lua_State *L) {
  size_t n = bt_check_size(L, 1, "data.eye: the size");
  bt_array *a = bt_push_zeros(L, n, n, true);
  for (size_t i = 0; i < n; i++) bt_column(a, i)[i] = 1;
  return 1;
}

static double check_end(lua_State *L, int index, const char *who) {
  if (lua_type(L, index) != LUA_TNUMBER || !isfinite(lua_tonumber(L, index)))
    bt_error(L, "%s: the ends must be finite numbers, not %s", who,
             lua_isnone(L, index) ? "nil" : luaL_tolstring(L, index, NULL));
  return lua_tonumber(L, index);
}

static int l_linspace(lua_State *L) {
  double first = check_end(L, 1, "data.linspace"), last = check_end(L, 2, "data.linspace");
  bt_array_linspace(first, last, bt_push_vector(L, bt_check_size(L, 3, "data.linspace: the count")));
  return 1;
}

static int l_geomspace(lua_State *L) {
  double first = check_end(L, 1, "data.geomspace"), last = check_end(L, 2, "data.geomspace");
  if (first == 0 || last == 0 || (first < 0) != (last < 0))
    bt_error(L, "data.geomspace: the ends must be both positive or both negative, not %g and %g", first,
             last);
  bt_array_geomspace(first, last, bt_push_vector(L, bt_check_size(L, 3, "data.geomspace: the count")));
  return 1;
}

static int l_mesh(lua_State *L) {
  int axes = lua_gettop(L);
  if (axes == 0) bt_error(L, "data.mesh: a vector for each coordinate expected");
  double nodes = 1;
  for (int j = 1; j <= axes; j++) nodes *= (double)bt_data_check_vector(L, j, "data.mesh")->rows;
  bt_check_memory(L, nodes * axes * sizeof(double), "the mesh");
  bt_array *out = bt_push_matrix(L, nodes > 0 ? (size_t)nodes : 0, (size_t)axes);
  size_t run = 1;
  for (int j = 0; j < axes; j++) {
    const bt_array *axis = lua_touserdata(L, j + 1);
    bt_array_cycle(axis, run, out->rows, bt_column(out, (size_t)j));
    run *= axis->rows;
  }
  return 1;
}

void bt_data_add_make(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"array", l_array},
      {"is_array", l_is_array},
      {"is_matrix", l_is_matrix},
      {"reshape", l_reshape},
      {"snapshot", l_snapshot},
      {"vector", l_vector},
      {"matrix", l_matrix},
      {"columns", l_columns},
      {"zeros", l_zeros},
      {"ones", l_ones},
      {"eye", l_eye},
      {"linspace", l_linspace},
      {"mesh", l_mesh},
      {"geomspace", l_geomspace},
      {NULL, NULL},
  };
  static const luaL_Reg methods[] = {{"reshape", l_reshape}, {NULL, NULL}};
  bt_data_register(L, BT_DATA_MODULE, functions);
  bt_data_register(L, BT_DATA_METHODS, methods);
}
