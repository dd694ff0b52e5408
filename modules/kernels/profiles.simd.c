/* Each kernel G(r) and its G'(r) / r, as functions of s = (r / width)^2. */
#include "base/lanes.h"
#include "kernels/kernel.h"

/* Beyond this a decaying exponential is cut to zero: subnormal entries would slow every later product. */
static const double FAR = 300;

#define PROFILE(name, expression)                                                                            \
  static void name(const bt_kernel *kernel, double *squares, size_t n) {                                     \
    const double rate = kernel->rate;                                                                        \
    const int power = kernel->power;                                                                         \
    (void)power;                                                                                             \
    for (size_t i = 0; i < n; i += BT_LANES) {                                                               \
      bt_lanes s = rate * bt_load(squares + i, BT_LANES);                                                    \
      bt_store(squares + i, BT_LANES, (expression));                                                         \
    }                                                                                                        \
  }

BT_INLINE bt_lanes decay(bt_lanes t) {
  bt_mask far = t > FAR;
  return bt_select(far, bt_splat(0), BT_SLEEF(exp, u10)(-bt_select(far, bt_splat(0), t)));
}

/* Finite at 0, so that s log s is 0 there. */
BT_INLINE bt_lanes logarithm(bt_lanes s) { return BT_SLEEF(log, u35)(s + 1e-300); }

BT_INLINE bt_lanes over_root(bt_lanes x, bt_lanes s) { return bt_select(s == 0, s, x / bt_sqrt(s)); }

BT_INLINE bt_lanes times_power(bt_lanes x, bt_lanes s, int exponent) {
  for (int i = 0; i < exponent; i++) x *= s;
  return x;
}

PROFILE(gaussian, decay(s / 2))
PROFILE(gaussian_slope, -rate *decay(s / 2))

BT_INLINE bt_lanes near(bt_lanes t) { return bt_select(t > FAR, bt_splat(0), t); }
BT_INLINE bt_lanes linear_decay(bt_lanes t) { return (1 + near(t)) * decay(t); }
BT_INLINE bt_lanes quadratic_decay(bt_lanes t) {
  return (1 + near(t) * (1 + near(t) * (1.0 / 3))) * decay(t);
}
PROFILE(matern1, decay(bt_sqrt(s)))
PROFILE(matern1_slope, over_root(-rate *decay(bt_sqrt(s)), s))
PROFILE(matern3, linear_decay(bt_sqrt(3 * s)))
PROFILE(matern3_slope, -3 * rate * decay(bt_sqrt(3 * s)))
PROFILE(matern5, quadratic_decay(bt_sqrt(5 * s)))
PROFILE(matern5_slope, -5.0 / 3 * rate * linear_decay(bt_sqrt(5 * s)))

PROFILE(inverse_multiquadric, 1 / bt_sqrt(1 + s))
PROFILE(inverse_multiquadric_slope, -rate / ((1 + s) * bt_sqrt(1 + s)))
PROFILE(multiquadric, -bt_sqrt(1 + s))
PROFILE(multiquadric_slope, -rate / bt_sqrt(1 + s))

BT_INLINE bt_lanes inside(bt_lanes s) { return bt_select(s > 1, bt_splat(0), 1 - bt_sqrt(s)); }
BT_INLINE bt_lanes bump(bt_lanes v) { return (v * v) * (v * v) * (5 - 4 * v); }
PROFILE(wendland, bump(inside(s)))
PROFILE(wendland_slope, times_power(bt_splat(-20 * rate), inside(s), 3))

BT_INLINE bt_lanes overlap(bt_lanes v) { return 0.5 * v * v * (3 - v); }
PROFILE(spherical, overlap(inside(s)))
PROFILE(spherical_slope, over_root(bt_select(s > 1, bt_splat(0), 1.5 * rate * (s - 1)), s))

/* (-1)^(floor(k / 2) + 1) makes r^k, or r^k log r, conditionally positive definite. */
BT_INLINE double sign_of(int power) { return power / 2 % 2 ? 1 : -1; }
BT_INLINE bt_lanes odd_slope(bt_lanes s, int power) {
  if (power == 1) return over_root(bt_splat(-1), s);
  return times_power(sign_of(power) * power * bt_sqrt(s), s, power / 2 - 1);
}
PROFILE(odd_power, times_power(sign_of(power) * bt_sqrt(s), s, power / 2))
PROFILE(odd_power_slope, odd_slope(s, power))
PROFILE(even_power, times_power(sign_of(power) / 2 * s * logarithm(s), s, power / 2 - 1))
PROFILE(even_power_slope, times_power(sign_of(power) * (0.5 * power * logarithm(s) + 1), s, power / 2 - 1))

static const bt_profile profiles[] = {
    {"gaussian", gaussian, gaussian_slope},
    {"matern1", matern1, matern1_slope},
    {"matern3", matern3, matern3_slope},
    {"matern5", matern5, matern5_slope},
    {"inverse_multiquadric", inverse_multiquadric, inverse_multiquadric_slope},
    {"multiquadric", multiquadric, multiquadric_slope},
    {"wendland", wendland, wendland_slope},
    {"spherical", spherical, spherical_slope},
    {"odd_power", odd_power, odd_power_slope},
    {"even_power", even_power, even_power_slope},
    {0},
};

const bt_profile_list BT_SIMD_NAME(bt_profiles) = {profiles};
