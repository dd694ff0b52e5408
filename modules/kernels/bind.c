/* kernels.native. A kernel is a table with the fields profile (a name), width and power. */
#include <math.h>
#include <string.h>

#include "kernels/functionals.h"
#include "kernels/local.h"
#include "kernels/neighbours.h"
#include "linalg/binding.h"

static bt_kernel check_kernel(lua_State *L) {
  lua_getfield(L, 1, "profile");
  lua_getfield(L, 1, "width");
  lua_getfield(L, 1, "power");
  double width = luaL_optnumber(L, -2, 1);
  bt_kernel kernel = {bt_find_profile(luaL_checkstring(L, -3)), 1 / (width * width),
                      (int)lua_tointeger(L, -1)};
  luaL_argcheck(L, kernel.profile, 1, "unknown profile");
  lua_pop(L, 3);
  return kernel;
}

/* values(kernel, r) -> G(r), in the shape of r */
static int l_values(lua_State *L) {
  bt_kernel kernel = check_kernel(L);
  const bt_array *r = bt_check_array(L, 2);
  bt_kernel_values(&kernel, r->data, bt_count(r), bt_push_like(L, r)->data);
  return 1;
}

/* matrix(kernel, X, Y [, G]) -> the matrix. Given G, only its lower triangle is written. */
static int l_matrix(lua_State *L) {
  bt_kernel kernel = check_kernel(L);
  const bt_array *X = bt_check_array(L, 2), *Y = bt_check_array(L, 3);
  bt_array *given = bt_opt_array(L, 4);
  luaL_argcheck(L, X->cols == Y->cols, 3, "dimensions differ");
  luaL_argcheck(L, !given || (given->rows == X->rows && given->cols == Y->rows && X->rows == Y->rows), 4,
                "wrong shape");
  bt_check_status(
      L, bt_kernel_matrix(&kernel, X, Y, given, given ? given : bt_push_matrix(L, X->rows, Y->rows)));
  return 1;
}

/* sum(kernel, X, centers, c [, gradient]) -> a value, or a row, per site */
static int l_sum(lua_State *L) {
  bt_kernel kernel = check_kernel(L);
  const bt_array *X = bt_check_array(L, 2), *C = bt_check_array(L, 3), *c = bt_check_array(L, 4);
  bool gradient = lua_toboolean(L, 5);
  luaL_argcheck(L, X->cols == C->cols, 3, "dimensions differ");
  luaL_argcheck(L, bt_count(c) == C->rows, 4, "one coefficient per center expected");
  bt_array *out = gradient ? bt_push_matrix(L, X->rows, X->cols) : bt_push_vector(L, X->rows);
  bt_check_status(L, bt_kernel_sum(&kernel, X, C, c->data, gradient, out));
  return 1;
}

/* low_rank(kernel, X, tolerance, L, diagonal, rank, pivots) -> the new rank. The arrays are updated in place.
 */
static int l_low_rank(lua_State *L) {
  bt_kernel kernel = check_kernel(L);
  const bt_array *X = bt_check_array(L, 2);
  bt_array *factor = bt_check_array(L, 4), *diagonal = bt_check_array(L, 5), *pivots = bt_check_array(L, 7);
  BT_NEED(L, pivots->rows >= factor->cols);
  size_t rank = bt_check_size(L, 6, "the rank");
  luaL_argcheck(L, X->rows > 0 && factor->rows == X->rows && diagonal->rows == X->rows, 4,
                "one row per site expected");
  bt_check_status(
      L, bt_kernel_low_rank(&kernel, X, luaL_checknumber(L, 3), factor, diagonal->data, pivots->data, &rank));
  lua_pushinteger(L, (lua_Integer)rank);
  return 1;
}

static const bt_array *array_field(lua_State *L, int index, const char *name) {
  lua_getfield(L, index, name);
  return bt_opt_array(L, lua_gettop(L));
}

/* From a table { points, sites, halves, factors, rows }, whose rows are at most `limit`. */
static bt_side check_side(lua_State *L, int index, size_t limit) {
  const bt_array *points = array_field(L, index, "points"), *sites = array_field(L, index, "sites");
  const bt_array *halves = array_field(L, index, "halves"), *factors = array_field(L, index, "factors");
  lua_getfield(L, index, "rows");
  const bt_array *rows = bt_check_indices(L, lua_gettop(L), limit);
  BT_NEED(L, points && sites && factors && points->rows == rows->rows && sites->rows == rows->rows);
  BT_NEED(L, factors->rows == rows->rows && (!halves || bt_count(halves) == bt_count(sites)));
  return (bt_side){points, sites, halves, factors->data, rows->data};
}

/* From the field `orders` of the sides at 3 and 4. */
static void check_partial(lua_State *L, bt_pairs *pairs) {
  const bt_array *first = array_field(L, 3, "orders"), *second = array_field(L, 4, "orders");
  const size_t d = pairs->first.points->cols;
  BT_NEED(L, first && second && first->rows == d && second->rows == d && pairs->second.points->cols == d);
  bt_partial *partial = &pairs->partial;
  for (size_t k = 0; k < d; k++) {
    const int order = (int)(first->data[k] + second->data[k]);
    if (order <= 0) continue;
    if (partial->count == BT_MOST_MIXED)
      bt_error(L, "an rbf's derivatives may mix at most %d coordinates", BT_MOST_MIXED);
    partial->axis[partial->count] = k;
    partial->order[partial->count++] = order;
    partial->total += order;
    if ((int)second->data[k] % 2) pairs->sign = -pairs->sign;
  }
  BT_NEED(L, partial->total < 2 || pairs->kernel.profile->higher);
}

/* From the kernel's fields smooth, reach and compact, and a matrix of rates or a radius at 6. */
static bt_terrain check_terrain(lua_State *L, const bt_pairs *pairs) {
  const size_t axes = pairs->first.sites->cols, coordinates = pairs->first.points->cols;
  bt_terrain terrain = {.rates = bt_test_array(L, 6), .sphere = lua_tonumber(L, 6)};
  BT_NEED(L, axes <= BT_MOST_BOX_AXES && pairs->second.sites->cols == axes);
  if (terrain.rates)
    BT_NEED(L, terrain.rates->rows == axes && terrain.rates->cols == axes && coordinates == axes);
  else
    BT_NEED(L, terrain.sphere > 0 && axes == 2 && coordinates == 3);
  lua_getfield(L, 1, "smooth");
  terrain.smooth = luaL_checknumber(L, -1);
  lua_getfield(L, 1, "reach");
  terrain.reach = luaL_optnumber(L, -1, INFINITY) / sqrt(pairs->kernel.rate);
  lua_getfield(L, 1, "compact");
  terrain.compact = lua_toboolean(L, -1);
  return terrain;
}

/* add_pairs(kernel, K, first, second, symmetric, map): K gains the kernel under the two sides' functionals */
static int l_add_pairs(lua_State *L) {
  enum { FIELDS = 24 };
  lua_settop(L, 6);
  luaL_checkstack(L, FIELDS, NULL);
  bt_pairs pairs = {
      .kernel = check_kernel(L), .sign = 1, .symmetric = lua_toboolean(L, 5), .K = bt_check_array(L, 2)};
  BT_NEED(L, !pairs.symmetric || pairs.K->rows == pairs.K->cols);
  pairs.first = check_side(L, 3, pairs.K->rows);
  pairs.second = check_side(L, 4, pairs.K->cols);
  check_partial(L, &pairs);
  if (pairs.first.halves || pairs.second.halves) {
    const bt_terrain terrain = check_terrain(L, &pairs);
    bt_check_status(L, bt_add_means(&pairs, &terrain));
  } else {
    bt_check_status(L, bt_add_partials(&pairs));
  }
  return 0;
}

#define PLAN_TYPE "batten.fast_sum"

typedef struct {
  bt_fast_sum *plan;
  size_t count;
} planned;

static int l_release(lua_State *L) {
  planned *own = luaL_checkudata(L, 1, PLAN_TYPE);
  bt_fast_sum_release(own->plan);
  own->plan = NULL;
  return 0;
}

/* plan(kernel, centers, uses, fewer) -> a plan for sums at the centers, with series that many degrees short
 * of the full order */
static int l_plan(lua_State *L) {
  bt_kernel kernel = check_kernel(L);
  const bt_array *C = bt_check_array(L, 2);
  const double uses = luaL_checknumber(L, 3);
  const int order = bt_full_order(C->cols) - (int)luaL_checkinteger(L, 4);
  luaL_argcheck(L, C->rows > 0 && C->cols >= 1 && C->cols <= 3, 2, "up to three dimensions expected");
  planned *own = bt_push_block(L, 1, sizeof *own);
  *own = (planned){NULL, C->rows};
  luaL_setmetatable(L, PLAN_TYPE);
  bt_check_status(L, bt_fast_sum_plan(&kernel, C, C, order, uses, &own->plan));
  lua_gc(L, LUA_GCSTEP, (int)(C->rows / 16 + 1000)); /* the collector does not see the plan's kilobytes */
  return 1;
}

/* planned_sum(plan, c) -> a value per center */
static int l_planned_sum(lua_State *L) {
  const planned *own = luaL_checkudata(L, 1, PLAN_TYPE);
  const bt_array *c = bt_check_array(L, 2);
  luaL_argcheck(L, own->plan && bt_count(c) == own->count, 2, "one coefficient per center expected");
  bt_check_status(L, bt_fast_sum_apply(own->plan, c->data, false, bt_push_vector(L, own->count)));
  return 1;
}

/* coarse_to_fine(X, first) -> an order of the rows that starts with those, and where its levels end */
static int l_coarse_to_fine(lua_State *L) {
  const bt_array *X = bt_check_array(L, 1), *first = bt_check_indices(L, 2, X->rows);
  BT_NEED(L, X->cols <= 3 && X->rows > first->rows);
  double *order = bt_push_vector(L, X->rows)->data, ends[BT_MOST_LEVELS];
  size_t levels = 0;
  memcpy(order, first->data, first->rows * sizeof *order);
  bt_check_status(L, bt_coarse_to_fine(X, first->rows, order, ends, &levels));
  bt_push_copy(L, &(bt_array){levels, 1, false, ends});
  return 2;
}

/* nearest(C, X or nil, count, anchors) -> a sparse matrix with a row per site; see bt_nearest */
static int l_nearest(lua_State *L) {
  const bt_array *C = bt_check_array(L, 1), *given = bt_opt_array(L, 2), sites = given ? *given : *C;
  const size_t count = bt_opt_size(L, 3), anchors = bt_opt_size(L, 4);
  BT_NEED(L,
          C->cols <= 3 && sites.cols == C->cols && count > 0 && count <= BT_MOST_NEIGHBOURS && C->rows > 0);
  bt_sparse *W = bt_push_sparse(L, sites.rows, C->rows, sites.rows * (count + anchors));
  bt_check_status(L, bt_nearest(C, given ? &sites : C, count, anchors, W));
  return 1;
}

/* From a table { X, P, nugget }. */
static bt_sites check_sites(lua_State *L, int index) {
  for (int i = 1; i <= 3; i++) lua_geti(L, index, i);
  const bt_array *X = bt_check_array(L, -3), *P = bt_check_array(L, -2), *nugget = bt_opt_array(L, -1);
  BT_NEED(L, X->cols <= 3 && P->rows == X->rows && (!nugget || nugget->rows == X->rows));
  return (bt_sites){X, P, nugget ? nugget->data : NULL};
}

/* krige(kernel, known, wanted, degree, neighbours, overwrite) -> weights, variances */
static int l_krige(lua_State *L) {
  enum { STRETCH = 512 };
  const bt_kernel kernel = check_kernel(L);
  lua_settop(L, 6);
  bt_sparse *from = bt_check_sparse(L, 5);
  bt_local_job job = {&kernel, check_sites(L, 2), check_sites(L, 3), (int)luaL_checkinteger(L, 4), from, from,
                      NULL};
  const size_t n = from->rows, q = job.known.P->cols;
  BT_NEED(L, n > 0 && n == job.wanted.X->rows && from->cols == job.known.X->rows && q == job.wanted.P->cols);
  BT_NEED(L, from->start[1] > q && bt_entries(from) == n * from->start[1]);
  if (lua_toboolean(L, 6)) {
    lua_pushvalue(L, 5);
  } else {
    job.W = bt_push_sparse(L, n, from->cols, bt_entries(from));
    memcpy(job.W->start, from->start, (n + 1) * sizeof *from->start);
  }
  job.variance = bt_push_vector(L, n)->data;
  bool done = true;
#pragma omp parallel for schedule(dynamic) reduction(&& : done) if (n > STRETCH)
  for (size_t first = 0; first < n; first += STRETCH)
    done = (bt_interrupted || BT_SIMD(bt_local)->krige(&job, first, bt_min(first + STRETCH, n))) && done;
  bt_check_status(L, done ? bt_poll() : BT_NO_MEMORY);
  return 2;
}

/* recur(W, U, first): each row of U after the `first` gains its row of W times the earlier ones, in place */
static int l_recur(lua_State *L) {
  const bt_sparse *W = bt_check_sparse(L, 1);
  const bt_array *U = bt_check_array(L, 2);
  const size_t first = bt_opt_size(L, 3);
  BT_NEED(L, W->rows == U->rows && W->cols == U->rows);
#pragma omp parallel for schedule(dynamic) if (U->cols > 1)
  for (size_t j = 0; j < U->cols; j++) {
    double *u = bt_column(U, j);
    for (size_t i = first; i < W->rows && !bt_interrupted; i++) {
      double sum = u[i];
      for (size_t k = W->start[i]; k < W->start[i + 1]; k++) sum += W->value[k] * u[W->column[k]];
      u[i] = sum;
    }
  }
  bt_check_status(L, bt_poll());
  return 0;
}

int bt_open_kernels(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"values", l_values},           {"matrix", l_matrix},       {"sum", l_sum},
      {"low_rank", l_low_rank},       {"plan", l_plan},           {"coarse_to_fine", l_coarse_to_fine},
      {"nearest", l_nearest},         {"krige", l_krige},         {"recur", l_recur},
      {"planned_sum", l_planned_sum}, {"add_pairs", l_add_pairs}, {NULL, NULL},
  };
  luaL_newmetatable(L, PLAN_TYPE);
  lua_pushcfunction(L, l_release);
  lua_setfield(L, -2, "__gc");
  luaL_newlib(L, functions);
  return 1;
}
