/* solvers.native: NLopt's local minimizers over a Lua function, the snap, and the normal quantile.
 */
#include <math.h>
#include <nlopt.h>

#include "linalg/binding.h"
#include "solvers/snap.h"

#define OPTIMIZER_TYPE "batten.optimizer"

typedef struct {
  lua_State *L;
  nlopt_opt optimizer;
  unsigned n;
  const double *x;
  double *gradient, value;
  bool raised; /* if so, the error is on top of the stack */
} search;

static int l_release(lua_State *L) {
  nlopt_destroy(((search *)lua_touserdata(L, 1))->optimizer);
  return 0;
}

/* Protected, with the search and the objective as arguments: no error may jump across NLopt. */
static int evaluate(lua_State *L) {
  search *s = lua_touserdata(L, 1);
  lua_createtable(L, (int)s->n, 0);
  for (unsigned i = 0; i < s->n; i++) {
    lua_pushnumber(L, s->x[i]);
    lua_rawseti(L, -2, i + 1);
  }
  lua_call(L, 1, 2);
  s->value = luaL_checknumber(L, 2);
  const bt_array *gradient = s->gradient ? bt_check_array(L, 3) : NULL;
  BT_NEED(L, !gradient || gradient->rows == s->n);
  for (unsigned i = 0; gradient && i < s->n; i++) s->gradient[i] = gradient->data[i];
  return 0;
}

static double objective(unsigned n, const double *x, double *gradient, void *data) {
  search *s = data;
  if (s->raised) return HUGE_VAL;
  *s = (search){s->L, s->optimizer, n, x, gradient, HUGE_VAL, false};
  lua_pushcfunction(s->L, evaluate);
  lua_pushlightuserdata(s->L, s);
  lua_pushvalue(s->L, 1);
  s->raised = lua_pcall(s->L, 2, 0, 0) != LUA_OK;
  if (s->raised) nlopt_force_stop(s->optimizer);
  return s->value;
}

/* minimize(objective, start, low, high, tolerance, step): the objective takes a list and keeps its own best
 * point. With a first step, the search is Powell's BOBYQA; without, the objective gives a gradient too and it
 * is SLSQP. */
static int l_minimize(lua_State *L) {
  const bt_array *start = bt_check_array(L, 2), *low = bt_check_array(L, 3), *high = bt_check_array(L, 4);
  double tolerance = luaL_checknumber(L, 5), step = luaL_optnumber(L, 6, 0), least = 0;
  BT_NEED(L, start->rows > 0 && low->rows == start->rows && high->rows == start->rows);
  double *x = bt_push_copy(L, start)->data;
  search *s = bt_push_block(L, 1, sizeof *s);
  *s = (search){.L = L};
  luaL_setmetatable(L, OPTIMIZER_TYPE);
  s->optimizer = nlopt_create(step > 0 ? NLOPT_LN_BOBYQA : NLOPT_LD_SLSQP, (unsigned)start->rows);
  bool ready = s->optimizer && nlopt_set_min_objective(s->optimizer, objective, s) > 0 &&
               nlopt_set_lower_bounds(s->optimizer, low->data) > 0 &&
               nlopt_set_upper_bounds(s->optimizer, high->data) > 0 &&
               nlopt_set_maxeval(s->optimizer, 60 * (int)start->rows + 60) > 0 &&
               (step > 0 ? nlopt_set_initial_step1(s->optimizer, step) > 0 &&
                               nlopt_set_xtol_abs1(s->optimizer, tolerance) > 0
                         : nlopt_set_ftol_abs(s->optimizer, tolerance) > 0);
  nlopt_result outcome = ready ? nlopt_optimize(s->optimizer, x, &least) : NLOPT_OUT_OF_MEMORY;
  if (s->raised) return lua_error(L);
  BT_NEED(L, outcome != NLOPT_INVALID_ARGS);
  bt_check_status(L, outcome == NLOPT_OUT_OF_MEMORY ? BT_NO_MEMORY : BT_OK);
  return 0;
}

/* snap(A, b, z) -> z with the rounding taken out of the simplest rows of A z = b */
static int l_snap(lua_State *L) {
  const bt_sparse *A = bt_check_sparse(L, 1);
  const bt_array *b = bt_check_array(L, 2), *z = bt_check_array(L, 3);
  BT_NEED(L, b->rows == A->rows && z->rows == A->cols);
  size_t *work = bt_push_block(L, A->cols, sizeof *work);
  bt_snap(A, b->data, bt_push_copy(L, z)->data, work);
  return 1;
}

/* normal_quantile(level) -> the z for which |Z| <= z has that probability */
static int l_normal_quantile(lua_State *L) {
  double tail = 1 - luaL_checknumber(L, 1), low = 0, high = 10;
  for (int step = 0; step < 60; step++)
    *(erfc((low + high) / 2 * M_SQRT1_2) > tail ? &low : &high) = (low + high) / 2;
  lua_pushnumber(L, low);
  return 1;
}

int bt_open_solvers(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"minimize", l_minimize}, {"snap", l_snap}, {"normal_quantile", l_normal_quantile}, {NULL, NULL}};
  luaL_newmetatable(L, OPTIMIZER_TYPE);
  lua_pushcfunction(L, l_release);
  lua_setfield(L, -2, "__gc");
  luaL_newlib(L, functions);
  return 1;
}
