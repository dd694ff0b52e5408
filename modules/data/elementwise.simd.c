#include "data/elementwise.h"
#include "base/lanes.h"

#define EACH(expression)                                                                                     \
  for (size_t i = 0; i < n; i += BT_LANES) {                                                                 \
    bt_lanes a = x.is_scalar ? x0 : bt_load(x.values + i, n - i);                                            \
    bt_lanes b __attribute__((unused)) = y.is_scalar ? y0 : bt_load(y.values + i, n - i);                    \
    bt_store(out + i, n - i, expression);                                                                    \
  }                                                                                                          \
  break

/* Zero and NaN are their own signs. */
BT_INLINE bt_lanes sign(bt_lanes a) {
  return bt_select(a > 0, bt_splat(1), bt_select(a < 0, bt_splat(-1), a));
}

BT_INLINE bt_lanes indicator(bt_mask held) { return bt_select(held, bt_splat(1), bt_splat(0)); }

BT_INLINE bt_lanes by_lane(double (*function)(double), bt_lanes a) {
  for (int i = 0; i < BT_LANES; i++) a[i] = function(a[i]);
  return a;
}

/* From exp(-|a|), which cannot overflow. */
BT_INLINE bt_lanes logistic(bt_lanes a) {
  bt_lanes e = BT_SLEEF(exp, u10)(-bt_magnitude(a));
  return bt_select(a >= 0, bt_splat(1), e) / (1 + e);
}

static void power(bt_each_operand x, bt_each_operand y, size_t n, double *out) {
  const bt_lanes x0 = bt_splat(*x.values), y0 = bt_splat(*y.values);
  double halves = y.is_scalar ? 2 * *y.values : 0;
  /* clang-format off */
  switch (fabs(halves) <= 8 && halves == floor(halves) ? (int)halves : 0) {
  case -2: EACH(1 / a);
  case 1: EACH(bt_sqrt(a));
  case 2: EACH(a);
  case 6: EACH(a * a * a);
  case 8: EACH((a * a) * (a * a));
  default: EACH(BT_SLEEF(pow, u10)(a, b));
  }
  /* clang-format on */
}

static void apply(bt_each_op op, bt_each_operand x, bt_each_operand y, size_t n, double *out) {
  const bt_lanes x0 = bt_splat(*x.values), y0 = bt_splat(*y.values);
  /* clang-format off */
  switch (op) {
  case BT_EACH_ADD: EACH(a + b);
  case BT_EACH_SUBTRACT: EACH(a - b);
  case BT_EACH_MULTIPLY: EACH(a * b);
  case BT_EACH_DIVIDE: EACH(a / b);
  case BT_EACH_NEGATE: EACH(-a);
  case BT_EACH_ABS: EACH(bt_magnitude(a));
  case BT_EACH_SIGN: EACH(sign(a));
  case BT_EACH_LESSER: EACH(bt_select(a < b, a, b));
  case BT_EACH_GREATER: EACH(bt_select(a > b, a, b));
  case BT_EACH_ABOVE: EACH(indicator(a > b));
  case BT_EACH_BELOW: EACH(indicator(a < b));
  case BT_EACH_MISSING: EACH(indicator(a != a)); /* NOLINT(misc-redundant-expression): the test for NaN */
  case BT_EACH_FLOOR: EACH(by_lane(floor, a));
  case BT_EACH_ROUND: EACH(by_lane(rint, a));
  case BT_EACH_POWER: power(x, y, n, out); break;
  case BT_EACH_SQRT: EACH(bt_sqrt(a));
  case BT_EACH_SIN: EACH(BT_SLEEF(sin, u10)(a));
  case BT_EACH_COS: EACH(BT_SLEEF(cos, u10)(a));
  case BT_EACH_TANH: EACH(BT_SLEEF(tanh, u35)(a));
  case BT_EACH_EXP: EACH(BT_SLEEF(exp, u10)(a));
  case BT_EACH_LOG: EACH(BT_SLEEF(log, u10)(a));
  case BT_EACH_TAN: EACH(BT_SLEEF(tan, u10)(a));
  case BT_EACH_ATAN: EACH(BT_SLEEF(atan, u10)(a));
  case BT_EACH_LOGISTIC: EACH(logistic(a));
  case BT_EACH_NORMAL_CDF: EACH(by_lane(erfc, -M_SQRT1_2 * a) / 2);
  }
  /* clang-format on */
}

static void add_multiple(double factor, const double *restrict x, size_t n, double *restrict out) {
  for (size_t i = 0; i < n; i++) out[i] += factor * x[i];
}

const bt_each_kernels BT_SIMD_NAME(bt_each_table) = {apply, add_multiple};
