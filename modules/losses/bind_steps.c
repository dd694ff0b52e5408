/* losses.steps: the steps of the first-order method, which work in place. A dual step is called
 * as step(atom, y, Ax, b, rho, relaxation). */
#include <string.h>

#include "linalg/binding.h"
#include "losses/steps.h"

static double number(lua_State *L, const char *name) {
  lua_getfield(L, 1, name);
  return lua_tonumber(L, -1);
}

static double *numbers(lua_State *L, const char *name, size_t count) {
  lua_getfield(L, 1, name);
  return bt_check_numbers(L, -1, count);
}

static size_t rows_of(lua_State *L) { return bt_count(bt_check_array(L, 2)); }

static bt_dual_step check_step(lua_State *L, size_t given) {
  size_t n = rows_of(L);
  return (bt_dual_step){bt_check_numbers(L, 2, n), bt_check_numbers(L, 3, given), bt_check_numbers(L, 4, n),
                        luaL_checknumber(L, 5), luaL_checknumber(L, 6)};
}

static int l_box(lua_State *L) {
  size_t n = rows_of(L);
  const bt_dual_step step = check_step(L, n);
  const bt_box box = {n, number(L, "low"),      number(L, "high"), number(L, "q"), number(L, "shift"), 0,
                      0, numbers(L, "scale", n)};
  BT_SIMD(bt_steps)->box(&box, &step);
  return 0;
}

static int l_counts(lua_State *L) {
  size_t n = rows_of(L);
  const bt_dual_step step = check_step(L, n);
  BT_SIMD(bt_steps)->counts(n, numbers(L, "scale", n), numbers(L, "counts", n), numbers(L, "centre", n),
                            &step);
  return 0;
}

static int l_cones(lua_State *L) {
  const bt_dual_step step = check_step(L, rows_of(L));
  size_t count = (size_t)number(L, "count");
  const bt_cones cones = {count, numbers(L, "starts", count + 1), number(L, "bound")};
  BT_NEED(L, cones.starts[count] == (double)rows_of(L));
  BT_SIMD(bt_steps)->cones(&cones, &step);
  return 0;
}

/* variation({ rows, cols, down, across, bound }, y, x, b, rho, relaxation, pull) */
static int l_variation(lua_State *L) {
  size_t n = rows_of(L) / 2;
  const bt_dual_step step = check_step(L, n);
  double *pull = bt_check_numbers(L, 7, n);
  const bt_variation variation = {(size_t)number(L, "rows"), (size_t)number(L, "cols"), number(L, "down"),
                                  number(L, "across"), number(L, "bound")};
  BT_NEED(L, variation.rows * variation.cols == n);
  BT_SIMD(bt_steps)->variation(&variation, &step, pull);
  return 0;
}

/* primal({ plan, size, skip, x, inverse, curvature, side }, pull, relaxation, ahead): steps one block, which
 * has `size` entries after `skip` in the two vectors. Without a plan they are their own spectrum. */
static int l_primal(lua_State *L) {
  size_t n = rows_of(L);
  double *pull = bt_check_numbers(L, 2, n), relaxation = luaL_checknumber(L, 3),
         *ahead = bt_check_numbers(L, 4, n);
  size_t size = (size_t)number(L, "size"), skip = (size_t)number(L, "skip");
  lua_getfield(L, 1, "plan");
  const bt_transform *plan = luaL_testudata(L, -1, BT_TRANSFORM_TYPE);
  BT_NEED(L, skip + size <= n && (!plan || plan->down.given * plan->across.given == size));
  size_t count = plan ? bt_spectrum_size(plan) : size;
  const bt_primal_step step = {numbers(L, "x", count), numbers(L, "inverse", count),
                               numbers(L, "curvature", count), numbers(L, "side", count), relaxation};
  if (plan)
    bt_run_transform(plan, (bt_image_port){pull + skip, false}, BT_SIMD(bt_steps)->primal, &step,
                     (bt_image_port){ahead + skip, false});
  else
    BT_SIMD(bt_steps)->primal(&step, 0, size, memcpy(ahead + skip, pull + skip, size * sizeof *pull));
  return 0;
}

int bt_open_steps(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"box", l_box},       {"counts", l_counts}, {"cones", l_cones}, {"variation", l_variation},
      {"primal", l_primal}, {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
