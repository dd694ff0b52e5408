/* Each kernel G(r), its G'(r) / r and its higher (1/r d/dr)^j G, as functions of s = (r / width)^2. */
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

#define HIGHER(name, expression)                                                                             \
  static void name(const bt_kernel *kernel, int j, double *squares, size_t n) {                              \
    const double rate = kernel->rate, rates = pow(rate, j);                                                  \
    for (size_t i = 0; i < n; i += BT_LANES) {                                                               \
      bt_lanes s = rate * bt_load(squares + i, BT_LANES);                                                    \
      bt_store(squares + i, BT_LANES, rates * (expression));                                                 \
    }                                                                                                        \
  }

/* 1 / s, or 0 where s is so small that the powers of that could overflow. */
BT_INLINE bt_lanes inverse(bt_lanes s) { return bt_select(s < 1e-60, bt_splat(0), 1 / s); }

/* (1/t d/dt)^j exp(-t) for t^2 = s, by H(j + 1) = (H(j - 1) - (2j - 1) H(j)) / t^2. */
BT_INLINE bt_lanes bessel(bt_lanes s, int j) {
  bt_lanes before = decay(bt_sqrt(s));
  if (j == 0) return before;
  const bt_lanes over = inverse(s);
  bt_lanes value = -before * bt_sqrt(over);
  for (int i = 1; i < j; i++) {
    const bt_lanes next = (before - (2.0 * i - 1) * value) * over;
    before = value;
    value = next;
  }
  return value;
}

/* k (k - 2) (k - 4) ..., with j factors: what the operator brings down from r^k. */
BT_INLINE double falling(int k, int j) {
  double product = 1;
  for (int i = 0; i < j; i++) product *= k - 2 * i;
  return product;
}

BT_INLINE bt_lanes times_any_power(bt_lanes x, bt_lanes s, int exponent) {
  return exponent >= 0 ? times_power(x, s, exponent) : times_power(x, inverse(s), -exponent);
}

/* Of r^k for an odd k, and s = r^2. */
BT_INLINE bt_lanes odd_higher(bt_lanes s, int k, int j) {
  return times_any_power(falling(k, j) * bt_sqrt(s), s, (k - 1) / 2 - j);
}

/* Those of r^k log r keep the form r^n (a log r + b). */
BT_INLINE bt_lanes even_higher(bt_lanes s, int k, int j) {
  double a = 1, b = 0;
  for (int n = k; n > k - 2 * j; n -= 2) {
    b = n * b + a;
    a *= n;
  }
  return bt_select(s == 0, s, times_any_power(0.5 * a * logarithm(s) + b, s, k / 2 - j));
}

/* 1 - 10 r^2 + 20 r^3 - 15 r^4 + 4 r^5 inside. */
BT_INLINE bt_lanes bump_higher(bt_lanes s, int j) {
  return bt_select(s > 1, bt_splat(0),
                   20 * odd_higher(s, 3, j) - 15 * falling(4, j) + 4 * odd_higher(s, 5, j));
}

HIGHER(gaussian_higher, (j % 2 ? -1.0 : 1.0) * decay(s / 2))
HIGHER(matern3_higher, -times_power(bessel(3 * s, j - 1), bt_splat(3), j))
HIGHER(matern5_higher, times_power(bessel(5 * s, j - 2) / 3, bt_splat(5), j))
HIGHER(inverse_multiquadric_higher, odd_higher(1 + s, -1, j))
HIGHER(multiquadric_higher, -odd_higher(1 + s, 1, j))
HIGHER(wendland_higher, bump_higher(s, j))
HIGHER(odd_power_higher, sign_of(kernel->power) * odd_higher(s, kernel->power, j))
HIGHER(even_power_higher, sign_of(kernel->power) * even_higher(s, kernel->power, j))

static const bt_profile profiles[] = {
    {"gaussian", gaussian, gaussian_slope, gaussian_higher},
    {"matern1", matern1, matern1_slope, NULL},
    {"matern3", matern3, matern3_slope, matern3_higher},
    {"matern5", matern5, matern5_slope, matern5_higher},
    {"inverse_multiquadric", inverse_multiquadric, inverse_multiquadric_slope, inverse_multiquadric_higher},
    {"multiquadric", multiquadric, multiquadric_slope, multiquadric_higher},
    {"wendland", wendland, wendland_slope, wendland_higher},
    {"spherical", spherical, spherical_slope, NULL},
    {"odd_power", odd_power, odd_power_slope, odd_power_higher},
    {"even_power", even_power, even_power_slope, even_power_higher},
    {0},
};

const bt_profile_list BT_SIMD_NAME(bt_profiles) = {profiles};
