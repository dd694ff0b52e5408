/* Arithmetic, functions and reductions of arrays.
 *
 * An operand whose metatable has __symbolic = true stands for unknowns, and is asked to do the work itself.
 * One with __multiplies = true, a sparse matrix, is asked to do its arithmetic.
 */
#include <limits.h>
#include <math.h>

#include "base/clamp.h"
#include "data/arrange.h"
#include "data/bind.h"
#include "data/elementwise.h"
#include "data/reduce.h"

static bool has_flag(lua_State *L, int index, const char *name) {
  if (!lua_istable(L, index) || luaL_getmetafield(L, index, name) == LUA_TNIL) return false;
  bool set = lua_toboolean(L, -1);
  lua_pop(L, 1);
  return set;
}

static bool is_symbolic(lua_State *L, int index) { return has_flag(L, index, "__symbolic"); }

/* Calls the metamethod of the value at the index with all our arguments. False if it has none. */
static bool call_metamethod(lua_State *L, int index, const char *name) {
  if (!lua_istable(L, index) || luaL_getmetafield(L, index, name) == LUA_TNIL) return false;
  lua_insert(L, 1);
  lua_call(L, lua_gettop(L) - 1, 1);
  return true;
}

/* v:name(e) is e:name(v). */
static int call_reversed(lua_State *L, const char *name) {
  lua_getfield(L, 2, name);
  lua_pushvalue(L, 2);
  lua_pushvalue(L, 1);
  lua_call(L, 2, 1);
  return 1;
}

static void check_same_shape(lua_State *L, const char *who, const bt_array *a, const bt_array *b) {
  if (a->rows != b->rows || a->cols != b->cols)
    bt_error(L, "%s: the sizes differ: %s and %s", who, bt_data_shape_of(a).text, bt_data_shape_of(b).text);
}

static int push_elementwise(lua_State *L, bt_each_op op, const char *who) {
  double numbers[2];
  bt_each_operand operands[2];
  const bt_array *shape = NULL;
  for (int i = 0; i < 2; i++) {
    numbers[i] = lua_tonumber(L, i + 1);
    operands[i] = (bt_each_operand){&numbers[i], true};
    if (lua_type(L, i + 1) == LUA_TNUMBER && (i == 0 || shape)) continue;
    const bt_array *a = bt_check_array(L, i + 1);
    operands[i] = (bt_each_operand){a->data, false};
    if (shape) check_same_shape(L, who, shape, a);
    if (!shape || !a->is_matrix) shape = a;
  }
  bt_each(op, operands[0], operands[1], bt_count(shape), bt_push_like(L, shape)->data);
  return 1;
}

static int push_product(lua_State *L) {
  const bt_array *a = bt_check_array(L, 1), *b = bt_check_array(L, 2);
  if (a->cols != b->rows)
    bt_error(L, "'*': %s times %s needs %zu rows on the right (A:times(B) goes element by element)",
             bt_data_shape_of(a).text, bt_data_shape_of(b).text, a->cols);
  if (a->rows > INT_MAX || b->rows > INT_MAX || b->cols > INT_MAX)
    bt_error(L, "'*': a side of a matrix product may not exceed %d", INT_MAX);
  bt_array_product(a, b, bt_data_push(L, a->rows, b->cols, b->is_matrix));
  return 1;
}

static int arithmetic(lua_State *L, bt_each_op op, const char *event, const char *who) {
  if ((is_symbolic(L, 2) || has_flag(L, 2, "__multiplies")) && call_metamethod(L, 2, event)) return 1;
  if (is_symbolic(L, 2)) bt_error(L, "%s: the result would not be affine in the unknowns", who);
  bool two_arrays = lua_type(L, 1) != LUA_TNUMBER && lua_type(L, 2) != LUA_TNUMBER;
  if (op == BT_EACH_MULTIPLY && two_arrays) {
    const bt_array *a = bt_check_array(L, 1), *b = bt_check_array(L, 2);
    if (a->is_matrix) return push_product(L);
    if (b->rows == 1 && b->cols > 1)
      bt_error(L, "'*': the sizes differ: %s and %s; for the outer product, write data.columns{ u } * v:t()",
               bt_data_shape_of(a).text, bt_data_shape_of(b).text);
  }
  return push_elementwise(L, op, who);
}

/* Dates plus a length of time are dates. A difference is not: what is taken off may be a date itself. */
static int l_add(lua_State *L) {
  bool is_dates = bt_data_is_dates(L, 1) != bt_data_is_dates(L, 2) && !is_symbolic(L, 2);
  arithmetic(L, BT_EACH_ADD, "__add", "'+'");
  if (is_dates) bt_data_mark_dates(L);
  return 1;
}

static int l_sub(lua_State *L) { return arithmetic(L, BT_EACH_SUBTRACT, "__sub", "'-'"); }
static int l_mul(lua_State *L) { return arithmetic(L, BT_EACH_MULTIPLY, "__mul", "'*'"); }
static int l_div(lua_State *L) { return arithmetic(L, BT_EACH_DIVIDE, "__div", "'/'"); }
static int l_pow(lua_State *L) { return arithmetic(L, BT_EACH_POWER, "__pow", "'^'"); }

static int l_times(lua_State *L) {
  return is_symbolic(L, 2) ? call_reversed(L, "times") : push_elementwise(L, BT_EACH_MULTIPLY, "times");
}

static int function_of(lua_State *L, bt_each_op op, const char *who) {
  if (is_symbolic(L, 1))
    bt_error(L, "%s: the result would not be affine in the unknowns; use a loss or a regularizer", who);
  if (lua_type(L, 1) == LUA_TNUMBER) {
    double value = lua_tonumber(L, 1), result;
    bt_each(op, (bt_each_operand){&value, true}, (bt_each_operand){&value, true}, 1, &result);
    lua_pushnumber(L, result);
    return 1;
  }
  if (!lua_istable(L, 1) && !lua_isuserdata(L, 1))
    bt_error(L, "%s: a number or an array expected, got %s", who, luaL_typename(L, 1));
  const bt_array *a = bt_check_array(L, 1);
  bt_each_operand x = {a->data, false};
  bt_each(op, x, x, bt_count(a), bt_push_like(L, a)->data);
  return 1;
}

static int l_unm(lua_State *L) { return function_of(L, BT_EACH_NEGATE, "'-'"); }
static int l_sin(lua_State *L) { return function_of(L, BT_EACH_SIN, "sin"); }
static int l_cos(lua_State *L) { return function_of(L, BT_EACH_COS, "cos"); }
static int l_tanh(lua_State *L) { return function_of(L, BT_EACH_TANH, "tanh"); }
static int l_exp(lua_State *L) { return function_of(L, BT_EACH_EXP, "exp"); }
static int l_sqrt(lua_State *L) { return function_of(L, BT_EACH_SQRT, "sqrt"); }
static int l_abs(lua_State *L) { return function_of(L, BT_EACH_ABS, "abs"); }
static int l_sign(lua_State *L) { return function_of(L, BT_EACH_SIGN, "sign"); }
static int l_log(lua_State *L) { return function_of(L, BT_EACH_LOG, "log"); }
static int l_tan(lua_State *L) { return function_of(L, BT_EACH_TAN, "tan"); }
static int l_atan(lua_State *L) { return function_of(L, BT_EACH_ATAN, "atan"); }
static int l_round_down(lua_State *L) { return function_of(L, BT_EACH_FLOOR, "floor"); }
static int l_round(lua_State *L) { return function_of(L, BT_EACH_ROUND, "round"); }
static int l_logistic(lua_State *L) { return function_of(L, BT_EACH_LOGISTIC, "logistic"); }
static int l_normal_cdf(lua_State *L) { return function_of(L, BT_EACH_NORMAL_CDF, "normal_cdf"); }
static int l_missing(lua_State *L) { return function_of(L, BT_EACH_MISSING, "missing"); }

static int push_comparison(lua_State *L, bt_each_op op, const char *who) {
  if (lua_type(L, 2) != LUA_TNUMBER && !lua_istable(L, 2) && !lua_isuserdata(L, 2))
    bt_error(L, "%s: a number or an array expected, got %s%s", who, luaL_typename(L, 2),
             lua_isstring(L, 2) ? "; data.date makes a number of a date" : "");
  return push_elementwise(L, op, who);
}

static int l_above(lua_State *L) { return push_comparison(L, BT_EACH_ABOVE, "above"); }
static int l_below(lua_State *L) { return push_comparison(L, BT_EACH_BELOW, "below"); }

static double optional_bound(lua_State *L, int index, const char *what, double otherwise) {
  if (lua_isnoneornil(L, index)) return otherwise;
  if (lua_type(L, index) != LUA_TNUMBER || isnan(lua_tonumber(L, index)))
    bt_error(L, "%s must be a number, not %s", what,
             lua_type(L, index) == LUA_TNUMBER ? "NaN" : luaL_typename(L, index));
  return lua_tonumber(L, index);
}

static int l_clip(lua_State *L) {
  if (is_symbolic(L, 1))
    bt_error(L, "clip: the result would not be affine in the unknowns; use e:at_least(low), e:at_most(high)");
  double low = optional_bound(L, 2, "clip: low", -INFINITY),
         high = optional_bound(L, 3, "clip: high", INFINITY);
  if (low > high) bt_error(L, "clip: low is %g, which is above high, %g", low, high);
  if (lua_type(L, 1) == LUA_TNUMBER) return lua_pushnumber(L, bt_clip(lua_tonumber(L, 1), low, high)), 1;
  const bt_array *a = bt_check_array(L, 1);
  double *out = bt_push_like(L, a)->data;
  for (size_t i = 0; i < bt_count(a); i++) out[i] = bt_clip(a->data[i], low, high);
  if (bt_data_is_dates(L, 1)) bt_data_mark_dates(L);
  return 1;
}

static int l_diff(lua_State *L) {
  if (call_metamethod(L, 1, "__diff")) return 1;
  const bt_array *a = bt_check_array(L, 1);
  size_t order = lua_isnoneornil(L, 2) ? 1 : bt_check_size(L, 2, "diff: the order");
  double *work = bt_push_block(L, order > 1 ? a->rows : 0, sizeof(double));
  bt_array *out = bt_data_push(L, order < a->rows ? a->rows - order : 0, a->cols, a->is_matrix);
  bt_check_status(L, bt_array_diff(a, work, out));
  return 1;
}

static int l_convolve(lua_State *L) {
  const bt_array *a = bt_check_array(L, 1), *taps = bt_check_array(L, 2);
  luaL_argcheck(L, taps->rows % 2 == 1 && taps->cols % 2 == 1, 2, "an odd length expected");
  bt_check_status(L, bt_array_convolve(a, taps, bt_push_like(L, a)));
  return 1;
}

static int l_cumsum(lua_State *L) {
  const bt_array *a = bt_check_array(L, 1);
  bt_array *out = bt_push_like(L, a);
  for (size_t j = 0; j < a->cols; j++) bt_reduce_running_sum(bt_column(a, j), a->rows, bt_column(out, j));
  return 1;
}

/* a:name([axis]) -> one number; or one for each column if the axis is 1, and for each row if it is 2 */
static int push_reduction(lua_State *L, const char *who, double (*reduce)(const double *, size_t)) {
  const bt_array *a = bt_check_array(L, 1);
  if (lua_isnoneornil(L, 2)) {
    lua_pushnumber(L, reduce(a->data, bt_count(a)));
    return 1;
  }
  double axis = lua_type(L, 2) == LUA_TNUMBER ? lua_tonumber(L, 2) : 0;
  if (axis != 1 && axis != 2)
    bt_error(L, "%s: the axis must be 1, for a value for each column, or 2, for each row, not %s", who,
             lua_type(L, 2) == LUA_TNUMBER ? luaL_tolstring(L, 2, NULL) : luaL_typename(L, 2));
  if (axis == 2) {
    bt_array *turned = bt_push_matrix(L, a->cols, a->rows);
    bt_array_transpose(a, turned);
    a = turned;
  }
  double *out = bt_push_vector(L, a->cols)->data;
  for (size_t j = 0; j < a->cols; j++) out[j] = reduce(bt_column(a, j), a->rows);
  return 1;
}

static int l_sum(lua_State *L) { return push_reduction(L, "sum", bt_reduce_sum); }
static int l_mean(lua_State *L) { return push_reduction(L, "mean", bt_reduce_mean); }
static int l_std(lua_State *L) { return push_reduction(L, "std", bt_reduce_std); }
static int l_min(lua_State *L) { return push_reduction(L, "min", bt_reduce_min); }
static int l_max(lua_State *L) { return push_reduction(L, "max", bt_reduce_max); }

static int l_median(lua_State *L) {
  bt_array *copy = bt_push_copy(L, bt_check_array(L, 1));
  lua_pushnumber(L, bt_reduce_median(copy->data, bt_count(copy)));
  return 1;
}

static int l_norm(lua_State *L) {
  const bt_array *a = bt_check_array(L, 1);
  double p = lua_isnoneornil(L, 2) ? 2 : lua_tonumber(L, 2);
  if (!(p >= 1)) bt_error(L, "norm: p must be at least 1, or math.huge, not %s", luaL_tolstring(L, 2, NULL));
  lua_pushnumber(L, bt_reduce_norm(a->data, bt_count(a), p));
  return 1;
}

static int l_nonzeros(lua_State *L) {
  const bt_array *a = bt_check_array(L, 1);
  double tolerance = optional_bound(L, 2, "nonzeros: the tolerance", 0);
  if (tolerance < 0) bt_error(L, "nonzeros: the tolerance must be at least 0, not %g", tolerance);
  lua_Integer count = 0;
  for (size_t i = 0; i < bt_count(a); i++) {
    if (isnan(a->data[i])) return lua_pushnumber(L, NAN), 1;
    count += fabs(a->data[i]) > tolerance;
  }
  lua_pushinteger(L, count);
  return 1;
}

static int l_dot(lua_State *L) {
  if (is_symbolic(L, 2)) return call_reversed(L, "dot");
  const bt_array *a = bt_check_array(L, 1), *b = bt_check_array(L, 2);
  check_same_shape(L, "dot", a, b);
  lua_pushnumber(L, bt_reduce_dot(a->data, b->data, bt_count(a)));
  return 1;
}

void bt_data_add_math(lua_State *L) {
  static const luaL_Reg metamethods[] = {
      {"__add", l_add}, {"__sub", l_sub}, {"__mul", l_mul}, {"__div", l_div},
      {"__pow", l_pow}, {"__unm", l_unm}, {NULL, NULL},
  };
  static const luaL_Reg methods[] = {
      {"times", l_times}, {"sum", l_sum},           {"mean", l_mean},     {"median", l_median},
      {"std", l_std},     {"min", l_min},           {"max", l_max},       {"norm", l_norm},
      {"dot", l_dot},     {"nonzeros", l_nonzeros}, {"cumsum", l_cumsum}, {"above", l_above},
      {"below", l_below}, {"missing", l_missing},   {NULL, NULL},
  };
  static const luaL_Reg functions[] = {
      {"sin", l_sin},
      {"cos", l_cos},
      {"tanh", l_tanh},
      {"exp", l_exp},
      {"log", l_log},
      {"sqrt", l_sqrt},
      {"abs", l_abs},
      {"sign", l_sign},
      {"diff", l_diff},
      {"convolve", l_convolve},
      {"clip", l_clip},
      {"tan", l_tan},
      {"atan", l_atan},
      {"floor", l_round_down},
      {"round", l_round},
      {"logistic", l_logistic},
      {"normal_cdf", l_normal_cdf},
      {NULL, NULL},
  };
  bt_data_register(L, BT_DATA_METATABLE, metamethods);
  bt_data_register(L, BT_DATA_METHODS, methods);
  bt_data_register(L, BT_DATA_MODULE, functions);
}
