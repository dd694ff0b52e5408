/* solvers.variation: the total variation of signals and images. An image is a table with the fields of
 * bt_image. */
#include <math.h>
#include <string.h>

#include "data/reduce.h"
#include "linalg/binding.h"
#include "solvers/variation/image.h"
#include "solvers/variation/signal.h"
#include "solvers/variation/signal_rows.h"
#include "solvers/variation/trend.h"

static double *check_values(lua_State *L, int index, size_t count) {
  const bt_array *values = bt_check_array(L, index);
  BT_NEED(L, bt_count(values) == count);
  return values->data;
}

/* The arguments A, b and weights. */
static bt_term_rows check_rows(lua_State *L, bool absolute) {
  const bt_sparse *A = bt_check_sparse(L, 1);
  BT_NEED(L, A->cols > 0);
  const double *b = check_values(L, 2, A->rows);
  return (bt_term_rows){A, b, lua_isnoneornil(L, 3) ? NULL : check_values(L, 3, A->rows), absolute};
}

static bt_gathered push_gathered(lua_State *L, size_t rows, size_t terms) {
  bt_gathered out = {.place = bt_push_vector(L, rows)->data};
  out.gain = bt_push_vector(L, rows)->data;
  out.weight = bt_push_vector(L, terms)->data;
  return out;
}

/* entries(A, b, weights, absolute) -> place, gain, weight, target, repeated; nothing unless A is a selection
 */
static int l_entries(lua_State *L) {
  const bt_term_rows rows = check_rows(L, lua_toboolean(L, 4));
  const bt_gathered out = push_gathered(L, rows.A->rows, rows.A->cols);
  bool repeated = false;
  if (!bt_gather_entries(&rows, &out, bt_push_vector(L, rows.A->cols)->data, &repeated)) return 0;
  lua_pushboolean(L, repeated);
  return 5;
}

/* differences(A, b, weights) -> place, gain, weight; nothing unless A holds all differences of one order */
static int l_differences(lua_State *L) {
  const bt_term_rows rows = check_rows(L, true);
  lua_settop(L, 3);
  for (size_t order = 1; order <= BT_MAX_TREND_ORDER && order < rows.A->cols; order++) {
    const bt_gathered out = push_gathered(L, rows.A->rows, rows.A->cols - order);
    if (bt_gather_differences(&rows, order, &out)) return 3;
    lua_settop(L, 3);
  }
  return 0;
}

static void check_some_data(lua_State *L, const double *weight, size_t n) {
  size_t first = 0;
  while (first < n && !(weight[first] > 0)) first++;
  BT_NEED(L, first < n);
}

static bt_signal_answer push_signal_answer(lua_State *L, size_t n) {
  bt_signal_answer answer = {.z = bt_push_vector(L, n)->data};
  answer.slope = bt_push_vector(L, n)->data;
  answer.tension = bt_push_vector(L, n - 1)->data;
  return answer;
}

static int solve_signal(lua_State *L, size_t (*solve)(const bt_signal *, void *, bt_signal_answer),
                        size_t (*scratch_for)(size_t), const bt_robust *robust) {
  const bt_array *weight = bt_check_array(L, 1), *target = bt_check_array(L, 2), *cost = bt_check_array(L, 3);
  const size_t n = bt_count(weight);
  const bt_signal signal = {n, weight->data, target->data, cost->data, luaL_checknumber(L, 4), robust};
  BT_NEED(L, bt_count(target) == n && bt_count(cost) + 1 == n);
  check_some_data(L, signal.weight, n);
  void *scratch = bt_push_block(L, scratch_for(n), 1);
  const bool gaps = !(bt_reduce_min(signal.weight, n) > 0);
  const bt_signal closed = gaps ? bt_close_gaps(&signal, bt_push_block(L, 3 * n, sizeof(double))) : signal;
  const bt_signal_answer found = push_signal_answer(L, closed.n);
  const size_t stretches = solve(&closed, scratch, found);
  if (gaps) bt_open_gaps(&signal, &closed, found, push_signal_answer(L, n));
  lua_pushinteger(L, (lua_Integer)stretches);
  return 4;
}

/* signal(weight, target, cost, lambda) -> z, slope, tension, the number of stretches that hold data */
static int l_signal(lua_State *L) { return solve_signal(L, bt_solve_signal, bt_signal_scratch, NULL); }

/* rising(weight, target, cost, lambda) -> the same */
static int l_rising(lua_State *L) { return solve_signal(L, bt_solve_rising, bt_rising_scratch, NULL); }

/* robust(weight, target, cost, lambda, low, high, width, slack, fall, rise) -> the same */
static int l_robust(lua_State *L) {
  const bt_robust loss = {luaL_checknumber(L, 5), luaL_checknumber(L, 6), luaL_checknumber(L, 7),
                          luaL_checknumber(L, 8), luaL_checknumber(L, 9), luaL_checknumber(L, 10)};
  BT_NEED(L, loss.low < 0 && loss.high > 0 && loss.width >= 0 && loss.slack >= 0 &&
                 loss.width * loss.slack == 0);
  return solve_signal(L, bt_solve_robust, bt_robust_scratch, &loss);
}

/* trend(weight, target, cost, lambda, tension to start from, present) -> z, slope, tension, rank, steps */
static int l_trend(lua_State *L) {
  const bt_array *weight = bt_check_array(L, 1), *cost = bt_check_array(L, 3), *start = bt_check_array(L, 5);
  const size_t n = bt_count(weight), order = n - bt_count(cost);
  const bt_signal signal = {n, weight->data, check_values(L, 2, n), cost->data, luaL_checknumber(L, 4), NULL};
  BT_NEED(L, order >= 2 && order <= BT_MAX_TREND_ORDER && bt_count(start) == bt_count(cost));
  const double *present = check_values(L, 6, n);
  void *scratch = bt_push_block(L, bt_trend_scratch(n), 1);
  double *z = bt_push_vector(L, n)->data, *slope = bt_push_vector(L, n)->data,
         *tension = bt_push_copy(L, start)->data;
  size_t rank = 0, steps = 0;
  bt_check_status(L, bt_solve_trend(&signal, (int)order, present, scratch, z, slope, tension, &rank, &steps));
  lua_pushinteger(L, (lua_Integer)rank);
  lua_pushinteger(L, (lua_Integer)steps);
  return 5;
}

/* Pushes a field of the image, which is the first argument, and returns its index. */
static int field(lua_State *L, const char *name) {
  lua_getfield(L, 1, name);
  return lua_gettop(L);
}

static bt_image check_image(lua_State *L) {
  luaL_checkstack(L, LUA_MINSTACK + 15, NULL);
  bt_image image = {.fidelity = 1};
  image.rows = bt_opt_size(L, field(L, "rows"));
  image.cols = bt_opt_size(L, field(L, "cols"));
  image.absolute = lua_toboolean(L, field(L, "absolute"));
  image.isotropic = lua_toboolean(L, field(L, "isotropic"));
  image.down = luaL_checknumber(L, field(L, "down"));
  image.across = luaL_checknumber(L, field(L, "across"));
  image.delta = luaL_optnumber(L, field(L, "delta"), 0);
  image.low = luaL_optnumber(L, field(L, "low"), -HUGE_VAL);
  image.high = luaL_optnumber(L, field(L, "high"), HUGE_VAL);
  const size_t n = image.rows * image.cols;
  image.weight = check_values(L, field(L, "weight"), n);
  image.target = check_values(L, field(L, "target"), n);
  if (!lua_isnil(L, field(L, "cost"))) image.cost = check_values(L, lua_gettop(L), 2 * n);
  check_some_data(L, image.weight, n);
  return image;
}

/* Pushes z, slope and tension. */
static bt_image_answer push_answer(lua_State *L, size_t n) {
  bt_image_answer answer = {.z = bt_push_vector(L, n)->data};
  answer.slope = bt_push_vector(L, n)->data;
  answer.tension = bt_push_vector(L, 2 * n)->data;
  return answer;
}

/* roughness(image) -> the mean distance from one target to the next */
static int l_roughness(lua_State *L) {
  const bt_image image = check_image(L);
  lua_pushnumber(L, bt_image_roughness(&image));
  return 1;
}

/* flatten(image) -> the best constant z, its slope, its tension at fidelity 1, a fidelity up to which it is
 * optimal */
static int l_flatten(lua_State *L) {
  const bt_image image = check_image(L);
  bt_image_answer answer = push_answer(L, image.rows * image.cols);
  double limit = 0;
  bt_check_status(L, bt_flatten_image(&image, &answer, &limit));
  lua_pushnumber(L, limit);
  return 4;
}

/* image(image, fidelity, tolerance, z, tension) -> z, slope, tension, steps, starting from the z and tension
 * given. An answer short of the tolerance is returned too: the certificate is its judge. */
static int l_image(lua_State *L) {
  const double fidelity = luaL_checknumber(L, 2), tolerance = luaL_checknumber(L, 3);
  lua_settop(L, 5);
  bt_image image = check_image(L);
  image.fidelity = fidelity;
  const size_t n = image.rows * image.cols;
  const double *z = check_values(L, 4, n), *tension = check_values(L, 5, 2 * n);
  void *scratch = bt_push_block(L, bt_image_scratch(&image), 1);
  bt_image_answer answer = push_answer(L, n);
  memcpy(answer.z, z, n * sizeof *z);
  memcpy(answer.tension, tension, 2 * n * sizeof *tension);
  const bt_status status = bt_solve_image(&image, tolerance, scratch, &answer);
  if (status != BT_NO_CONVERGENCE) bt_check_status(L, status);
  lua_pushinteger(L, (lua_Integer)answer.steps);
  return 4;
}

int bt_open_variation(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"entries", l_entries}, {"differences", l_differences},
      {"signal", l_signal},   {"roughness", l_roughness},
      {"flatten", l_flatten}, {"image", l_image},
      {"trend", l_trend},     {"rising", l_rising},
      {"robust", l_robust},   {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
