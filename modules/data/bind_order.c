/* The methods that order an array's elements. Missing values sort last. */
#include <math.h>

#include "data/arrange.h"
#include "data/bind.h"
#include "data/reduce.h"
#include "data/sort.h"

static bt_array *push_order(lua_State *L, const bt_array *a) {
  bt_array *order = bt_push_vector(L, bt_count(a));
  bt_check_status(L, bt_order(a->data, order->rows, order->data));
  return order;
}

static bt_array *push_sorted(lua_State *L, const bt_array *a) {
  const bt_array *order = push_order(L, a);
  bt_array *sorted = bt_push_like(L, order);
  bt_array_take(&(bt_array){order->rows, 1, false, a->data}, order->data, sorted);
  return sorted;
}

static const bt_array *check_sortable(lua_State *L, const char *who) {
  const bt_array *a = bt_check_array(L, 1);
  if (a->cols != 1)
    bt_error(L, "%s: a vector expected, got %s; data.sort(A, j) sorts the rows by column j", who,
             bt_data_shape_of(a).text);
  return a;
}

static int l_argsort(lua_State *L) {
  push_order(L, check_sortable(L, "argsort"));
  return 1;
}

static int l_sort(lua_State *L) {
  push_sorted(L, check_sortable(L, "sort"));
  return bt_data_return_part(L);
}

static bool are_same(double a, double b) { return a == b || (isnan(a) && isnan(b)); }

static int l_unique(lua_State *L) {
  const bt_array *sorted = push_sorted(L, bt_check_array(L, 1));
  double *x = sorted->data;
  size_t count = 0;
  for (size_t i = 0; i < sorted->rows; i++)
    if (count == 0 || !are_same(x[i], x[count - 1])) x[count++] = x[i];
  bt_push_copy(L, &(bt_array){count, 1, false, x});
  return bt_data_return_part(L);
}

/* run_ends(v) -> the last index of each run of equal elements */
static int l_run_ends(lua_State *L) {
  const bt_array *v = bt_check_array(L, 1);
  double *ends = bt_push_block(L, v->rows, sizeof *ends);
  size_t count = 0;
  for (size_t i = 1; i <= v->rows; i++)
    if (i == v->rows || !are_same(v->data[i], v->data[i - 1])) ends[count++] = (double)i;
  bt_push_copy(L, &(bt_array){count, 1, false, ends});
  return 1;
}

/* The place of the first element that is least when multiplied by the sign: an index, or a row and a column.
 */
static int push_place(lua_State *L, const char *who, double sign) {
  const bt_array *a = bt_check_array(L, 1);
  size_t n = bt_count(a), best = 0;
  while (best < n && isnan(a->data[best])) best++;
  if (best == n) bt_error(L, "%s: the array %s", who, n == 0 ? "is empty" : "has only missing values");
  for (size_t i = best + 1; i < n; i++)
    if (sign * a->data[i] < sign * a->data[best]) best = i;
  lua_pushinteger(L, (lua_Integer)(best % a->rows) + 1);
  if (!a->is_matrix) return 1;
  lua_pushinteger(L, (lua_Integer)(best / a->rows) + 1);
  return 2;
}

static int l_argmin(lua_State *L) { return push_place(L, "argmin", 1); }

static int l_argmax(lua_State *L) { return push_place(L, "argmax", -1); }

static int l_quantile(lua_State *L) {
  const bt_array *a = bt_check_array(L, 1);
  bool is_single = !lua_istable(L, 2) && !lua_isuserdata(L, 2);
  if (is_single && lua_type(L, 2) != LUA_TNUMBER)
    bt_error(L, "quantile: p must be a number from 0 to 1, or a list of them, not %s", luaL_typename(L, 2));
  double share = lua_tonumber(L, 2);
  const bt_array *p = is_single ? &(bt_array){1, 1, false, &share} : bt_check_array(L, 2);
  for (size_t k = 0; k < bt_count(p); k++)
    if (!(p->data[k] >= 0 && p->data[k] <= 1))
      bt_error(L, "quantile: p must lie from 0 to 1, not %g", p->data[k]);
  const bt_array *sorted = push_sorted(L, a);
  double *out = bt_push_like(L, p)->data;
  for (size_t k = 0; k < bt_count(p); k++)
    out[k] = bt_reduce_quantile(sorted->data, sorted->rows, p->data[k]);
  if (!is_single) return bt_data_return_part(L);
  lua_pushnumber(L, out[0]);
  return 1;
}

void bt_data_add_order(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"sort", l_sort},     {"argsort", l_argsort},   {"unique", l_unique}, {"argmin", l_argmin},
      {"argmax", l_argmax}, {"quantile", l_quantile}, {NULL, NULL},
  };
  static const luaL_Reg functions[] = {{"run_ends", l_run_ends}, {NULL, NULL}};
  bt_data_register(L, BT_DATA_METHODS, methods);
  bt_data_register(L, BT_DATA_MODULE, functions);
}
