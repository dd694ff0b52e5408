/* tuning.nonlinear.native: MINPACK's Levenberg-Marquardt method (More, 1978) over two Lua functions. It is
 * given a point's residuals as (0, ..., 0, their norm), so they take no room, and a Jacobian turned to match.
 */
#include <cminpack-1/cminpack.h>
#include <limits.h>
#include <string.h>

#include "linalg/binding.h"

enum { NORM = 1, JACOBIAN = 2, STOP = -1, UNIT_SCALE = 2 };

typedef struct {
  lua_State *L;
  size_t count;
  const double *x;
  double *residuals, *jacobian;
  bool stopped, raised; /* if the latter, the error is on top of the stack */
} search;

/* Protected, with the search and the function as arguments: no error may jump across MINPACK. */
static int call_norm(lua_State *L) {
  search *s = lua_touserdata(L, 1);
  memcpy(bt_push_vector(L, s->count)->data, s->x, s->count * sizeof *s->x);
  lua_call(L, 1, 1);
  s->stopped = lua_isnil(L, -1);
  memset(s->residuals, 0, s->count * sizeof *s->residuals);
  s->residuals[s->count] = lua_tonumber(L, -1);
  return 0;
}

/* Likewise. */
static int call_jacobian(lua_State *L) {
  search *s = lua_touserdata(L, 1);
  lua_call(L, 0, 1);
  s->stopped = lua_isnil(L, -1);
  if (s->stopped) return 0;
  const bt_array *J = bt_check_array(L, 2);
  BT_NEED(L, J->rows == s->count + 1 && J->cols == s->count);
  memcpy(s->jacobian, J->data, bt_count(J) * sizeof *J->data);
  return 0;
}

static int evaluate(void *data, int rows, int cols, const double *x, double *residuals, double *jacobian,
                    int lead, int wanted) {
  (void)rows, (void)cols, (void)lead;
  search *s = data;
  s->x = x;
  s->residuals = residuals;
  s->jacobian = jacobian;
  lua_pushcfunction(s->L, wanted == NORM ? call_norm : call_jacobian);
  lua_pushlightuserdata(s->L, s);
  lua_pushvalue(s->L, wanted);
  s->raised = lua_pcall(s->L, 2, 0, 0) != LUA_OK;
  return s->raised || s->stopped ? STOP : 0;
}

/* descend(norm, jacobian, count, radius, tolerance) starts at x = 0, with steps of at most that length.
 * norm(x) is asked for at each trial, and jacobian() at one that has been accepted. It ends when either gives
 * nil, or a step changes the squared norm by less than the tolerance's share. */
static int l_descend(lua_State *L) {
  enum { VECTORS = 8 };
  const size_t count = bt_check_size(L, 3, "a count"), rows = count + 1;
  const double radius = luaL_checknumber(L, 4), tolerance = luaL_checknumber(L, 5);
  BT_NEED(L, count > 0 && count < INT_MAX / rows && radius > 0 && tolerance >= 0);
  int *pivots = bt_push_block(L, count, sizeof *pivots), calls = 0;
  double *memory = bt_push_block(L, (VECTORS + count) * rows, sizeof *memory), *v[VECTORS];
  for (size_t k = 0; k < VECTORS; k++) v[k] = memory + k * rows;
  double *x = v[0], *scale = v[1], *jacobian = memory + VECTORS * rows;
  for (size_t i = 0; i < count; i++) {
    x[i] = 0;
    scale[i] = 1;
  }
  search s = {.L = L, .count = count};
  lmder(evaluate, &s, (int)rows, (int)count, x, v[2], jacobian, (int)rows, tolerance, 0, 0, INT_MAX, scale,
        UNIT_SCALE, radius, 0, &calls, &(int){0}, pivots, v[3], v[4], v[5], v[6], v[7]);
  return s.raised ? lua_error(L) : 0;
}

int bt_open_nonlinear(lua_State *L) {
  static const luaL_Reg functions[] = {{"descend", l_descend}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
