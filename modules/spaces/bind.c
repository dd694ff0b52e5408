/* spaces.native. Each function takes a basis, a Lua table whose fields describe it. */
#include <math.h>

#include "linalg/binding.h"
#include "spaces/bases.h"
#include "spaces/residuals.h"

static const bt_array *array_field(lua_State *L, const char *name) {
  lua_getfield(L, 1, name);
  const bt_array *a = bt_test_array(L, -1);
  BT_NEED(L, a);
  lua_pop(L, 1); /* the basis keeps it alive */
  return a;
}

static double number_field(lua_State *L, int table, const char *name) {
  lua_getfield(L, table, name);
  double value = lua_tonumber(L, -1);
  lua_pop(L, 1);
  return value;
}

static bt_polynomials check_polynomials(lua_State *L) {
  const bt_array *degrees = array_field(L, "degrees"), *center = array_field(L, "center"),
                 *half = array_field(L, "half");
  BT_NEED(L, center->rows == degrees->cols && half->rows == degrees->cols);
  return (bt_polynomials){degrees, center->data, half->data};
}

/* polynomial_design(basis, X, derivatives [, extended]) -> B [, low] */
static int l_polynomial_design(lua_State *L) {
  bt_polynomials basis = check_polynomials(L);
  const bt_array *X = bt_check_array(L, 2), *derivative = bt_check_array(L, 3);
  bool extended = lua_toboolean(L, 4);
  BT_NEED(L, X->cols == basis.degrees->cols && derivative->rows == X->cols);
  bt_array *B = bt_push_matrix(L, X->rows, basis.degrees->rows);
  bt_check_status(L,
                  bt_polynomial_design(&basis, X, derivative->data, B, extended ? bt_push_like(L, B) : NULL));
  return 1 + extended;
}

/* monomials(basis, Z [, low]) -> the coefficients of the monomials */
static int l_monomials(lua_State *L) {
  bt_polynomials basis = check_polynomials(L);
  const bt_array *Z = bt_check_array(L, 2), *low = bt_opt_array(L, 3);
  BT_NEED(L, Z->rows == basis.degrees->rows && (!low || bt_count(low) == bt_count(Z)));
  bt_check_status(L, bt_polynomial_monomials(&basis, Z, low, bt_push_like(L, Z)));
  return 1;
}

/* fourier_design(basis, x, derivative) -> B */
static int l_fourier_design(lua_State *L) {
  const bt_array *x = bt_check_array(L, 2);
  int derivative = (int)bt_opt_size(L, 3);
  size_t size = 2 * (size_t)number_field(L, 1, "terms") + 1;
  bt_fourier_design(x, number_field(L, 1, "period"), derivative, bt_push_matrix(L, x->rows, size));
  return 1;
}

/* wrap(x, period) -> x modulo the period */
static int l_wrap(lua_State *L) {
  const bt_array *x = bt_check_array(L, 1);
  double period = luaL_checknumber(L, 2), *out = bt_push_like(L, x)->data;
  for (size_t i = 0; i < bt_count(x); i++) out[i] = bt_wrap(x->data[i], period);
  return 1;
}

static bt_spline check_spline(lua_State *L) {
  const bt_array *knots = array_field(L, "knots");
  bt_spline s = {knots->data, knots->rows, (int)number_field(L, 1, "order"), number_field(L, 1, "period")};
  BT_NEED(L, s.order >= 1 && s.order <= BT_MAX_SPLINE_ORDER && s.count >= 2);
  BT_NEED(L, s.count >= (size_t)s.order * (s.period > 0 ? 2 : 1));
  return s;
}

/* spline_design(basis, x, derivative) -> B */
static int l_spline_design(lua_State *L) {
  bt_spline spline = check_spline(L);
  const bt_array *x = bt_check_array(L, 2);
  int derivative = (int)bt_opt_size(L, 3);
  bt_spline_design(&spline, x, derivative,
                   bt_push_sparse(L, x->rows, spline.count, x->rows * bt_spline_width(&spline)));
  return 1;
}

/* spline_expand(basis, z) -> a natural spline's B-spline coefficients */
static int l_spline_expand(lua_State *L) {
  bt_spline spline = check_spline(L);
  const bt_array *z = bt_check_array(L, 2);
  BT_NEED(L, z->rows == spline.count);
  bt_spline_expand(&spline, z->data, bt_push_vector(L, spline.count + 2 * (size_t)spline.order - 2)->data);
  return 1;
}

/* spline_powers(basis, count) -> a column per power */
static int l_spline_powers(lua_State *L) {
  bt_spline spline = check_spline(L);
  size_t count = bt_opt_size(L, 2);
  BT_NEED(L, count <= (size_t)spline.order);
  bt_spline_powers(&spline, bt_push_matrix(L, spline.count, count));
  return 1;
}

/* thin_knots(sorted, near, reach, span) -> the values kept */
static int l_thin_knots(lua_State *L) {
  const bt_array *x = bt_check_array(L, 1);
  double near = luaL_checknumber(L, 2), span = luaL_checknumber(L, 4);
  size_t reach = bt_opt_size(L, 3);
  BT_NEED(L, reach > 0);
  bt_array *kept = bt_push_vector(L, x->rows);
  kept->rows = bt_thin_knots(x->data, x->rows, near, reach, span, kept->data);
  if (kept->rows < x->rows / 2) bt_push_copy(L, kept);
  return 1;
}

/* blended_knots(sorted, count) -> that many of them */
static int l_blended_knots(lua_State *L) {
  const bt_array *x = bt_check_array(L, 1);
  size_t count = bt_opt_size(L, 2);
  BT_NEED(L, count >= 2 && count < x->rows);
  bt_blended_knots(x->data, x->rows, count, bt_push_vector(L, count)->data);
  return 1;
}

/* The pieces between two of the breaks, or else one piece: no row is to be empty, and so lose a NaN. */
static size_t pieces_between(const bt_array *breaks, double a, double b, size_t *first) {
  size_t from = bt_count_below(breaks, a), to = bt_count_below(breaks, b), last = breaks->rows - 1;
  *first = bt_min(bt_min(from, to), last - 1);
  size_t end = bt_min(from < to ? to : from, last);
  return end > *first && !isnan(a - b) ? end - *first : 1;
}

/* covered(breaks, a, b, count) -> row i has a 1 for each of the `count` nodes of each piece from a_i to b_i
 */
static int l_covered(lua_State *L) {
  const bt_array *breaks = bt_check_array(L, 1), *a = bt_check_array(L, 2), *b = bt_check_array(L, 3);
  size_t count = bt_opt_size(L, 4), entries = 0, first;
  BT_NEED(L, breaks->rows >= 2 && a->rows == b->rows);
  for (size_t i = 0; i < a->rows; i++)
    entries += count * pieces_between(breaks, a->data[i], b->data[i], &first);
  bt_sparse *A = bt_push_sparse(L, a->rows, count * (breaks->rows - 1), entries);
  for (size_t i = 0, at = 0; i < a->rows; i++) {
    size_t nodes = count * pieces_between(breaks, a->data[i], b->data[i], &first);
    for (size_t k = 0; k < nodes; k++, at++) {
      A->column[at] = (int32_t)(count * first + k);
      A->value[at] = 1;
    }
    A->start[i + 1] = at;
  }
  return 1;
}

/* box_rule(low, high, breaks, nodes, weights) -> the nodes, and a row of weights for each box's mean */
static int l_box_rule(lua_State *L) {
  bt_boxes boxes = {bt_check_array(L, 1), bt_check_array(L, 2), NULL, bt_check_array(L, 4),
                    bt_check_array(L, 5)};
  const size_t d = boxes.low->cols;
  BT_NEED(L, boxes.high->rows == boxes.low->rows && boxes.high->cols == d);
  BT_NEED(L, boxes.nodes->rows > 0 && boxes.weights->rows == boxes.nodes->rows);
  const bt_array **breaks = (const bt_array **)bt_push_block(L, d, sizeof(const bt_array *));
  for (size_t k = 0; k < d; k++) {
    lua_geti(L, 3, (lua_Integer)k + 1);
    breaks[k] = bt_test_array(L, -1);
    BT_NEED(L, breaks[k]);
    lua_pop(L, 1);
  }
  boxes.breaks = breaks;
  const double count = bt_box_nodes(&boxes);
  bt_check_memory(L, 8 * count * (double)(d + 4), "the quadrature of these boxes");
  bt_array *X = bt_push_matrix(L, (size_t)count, d);
  bt_box_rule(&boxes, X, bt_push_sparse(L, boxes.low->rows, X->rows, X->rows));
  return 2;
}

/* Reads basis.axes, a list of { from, to, points, periodic }; returns the dimension. */
static size_t check_axes(lua_State *L, bt_axis *axes, size_t *nodes) {
  lua_getfield(L, 1, "axes");
  size_t dimension = lua_rawlen(L, -1);
  BT_NEED(L, dimension >= 1 && dimension <= BT_MAX_GRID_DIMENSION);
  *nodes = 1;
  for (size_t k = 0; k < dimension; k++) {
    lua_geti(L, -1, (lua_Integer)k + 1);
    lua_getfield(L, -1, "periodic");
    axes[k] = (bt_axis){number_field(L, -2, "from"), number_field(L, -2, "to"),
                        (size_t)number_field(L, -2, "points"), lua_toboolean(L, -1)};
    BT_NEED(L, axes[k].points >= 2);
    *nodes *= axes[k].points;
    lua_pop(L, 2);
  }
  lua_pop(L, 1);
  return dimension;
}

/* grid_design(basis, X, orders) -> B, the first row outside or 0 */
static int l_grid_design(lua_State *L) {
  bt_axis axes[BT_MAX_GRID_DIMENSION];
  size_t nodes = 0, dimension = check_axes(L, axes, &nodes);
  const bt_array *X = bt_check_array(L, 2);
  const bt_array *orders = bt_check_array(L, 3);
  BT_NEED(L, X->cols == dimension && orders->rows == dimension);
  lua_pushinteger(L, (lua_Integer)bt_grid_design(axes, X, orders->data,
                                                 bt_push_sparse(L, X->rows, nodes, X->rows << dimension)));
  return 2;
}

/* grid_dissection(basis, reach) -> an order of the nodes */
static int l_grid_dissection(lua_State *L) {
  bt_axis axes[BT_MAX_GRID_DIMENSION];
  size_t nodes = 0, dimension = check_axes(L, axes, &nodes), reach = bt_opt_size(L, 2);
  BT_NEED(L, reach > 0);
  bt_grid_dissection(axes, dimension, reach, bt_push_vector(L, nodes)->data);
  return 1;
}

/* leftover(residuals, sites, fewest) -> the number of bins that shows a pattern most clearly, and its
 * z-score. Both arrays are in the order of the sites. */
static int l_leftover(lua_State *L) {
  const bt_array *r = bt_check_array(L, 1), *x = bt_check_array(L, 2);
  BT_NEED(L, r->rows == x->rows);
  size_t fewest = bt_opt_size(L, 3), bins = 0;
  double score =
      bt_leftover(r->data, x->data, r->rows, fewest, bt_push_block(L, r->rows, sizeof(double)), &bins);
  lua_pushinteger(L, (lua_Integer)bins);
  lua_pushnumber(L, score);
  return 2;
}

int bt_open_spaces(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"polynomial_design", l_polynomial_design},
      {"monomials", l_monomials},
      {"fourier_design", l_fourier_design},
      {"wrap", l_wrap},
      {"spline_design", l_spline_design},
      {"spline_expand", l_spline_expand},
      {"spline_powers", l_spline_powers},
      {"thin_knots", l_thin_knots},
      {"blended_knots", l_blended_knots},
      {"covered", l_covered},
      {"box_rule", l_box_rule},
      {"grid_design", l_grid_design},
      {"grid_dissection", l_grid_dissection},
      {"leftover", l_leftover},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
