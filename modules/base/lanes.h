/* The vector type of the unit that a *.simd.c file is being compiled for, and what C's operators lack. */
#ifndef BT_LANES_H
#define BT_LANES_H

#include <math.h>
#include <sleef.h>
#include <stdint.h>
#include <string.h>

/* BT_SLEEF(exp, u10) is SLEEF's exp to 1.0 ulp on this unit. */
#if defined(__AVX512F__)
#include <immintrin.h>
#define BT_LANES 8
#define BT_SLEEF(name, ulp) Sleef_##name##d8_##ulp##avx512f
#define bt_sqrt _mm512_sqrt_pd
#define bt_fma _mm512_fmadd_pd
#elif defined(__AVX2__)
#include <immintrin.h>
#define BT_LANES 4
#define BT_SLEEF(name, ulp) Sleef_##name##d4_##ulp##avx2
#define bt_sqrt _mm256_sqrt_pd
#define bt_fma _mm256_fmadd_pd
#else
#define BT_LANES 2
#define BT_SLEEF(name, ulp) Sleef_##name##d2_##ulp
#define bt_sqrt(x) ((bt_lanes){sqrt((x)[0]), sqrt((x)[1])})
#define bt_fma(a, b, c) ((a) * (b) + (c)) /* rounds twice */
#endif

#define BT_INLINE static inline __attribute__((always_inline))

typedef double bt_lanes __attribute__((vector_size(8 * BT_LANES)));
typedef int64_t bt_mask __attribute__((vector_size(8 * BT_LANES)));

BT_INLINE bt_lanes bt_splat(double x) { return x - (bt_lanes){0}; }

/* The first min(count, BT_LANES) values at x; other lanes are zero. */
BT_INLINE bt_lanes bt_load(const double *x, size_t count) {
  bt_lanes v;
  if (__builtin_expect(count >= BT_LANES, 1)) {
    memcpy(&v, x, sizeof v);
    return v;
  }
  double padded[BT_LANES] = {0};
  for (size_t i = 0; i < count; i++) padded[i] = x[i];
  memcpy(&v, padded, sizeof v);
  return v;
}

BT_INLINE void bt_store(double *x, size_t count, bt_lanes v) {
  if (__builtin_expect(count >= BT_LANES, 1)) {
    memcpy(x, &v, sizeof v);
    return;
  }
  double padded[BT_LANES];
  memcpy(padded, &v, sizeof v);
  for (size_t i = 0; i < count; i++) x[i] = padded[i];
}

/* Lane by lane, `yes` where the comparison held and `no` elsewhere. */
BT_INLINE bt_lanes bt_select(bt_mask held, bt_lanes yes, bt_lanes no) {
  return (bt_lanes)((held & (bt_mask)yes) | (~held & (bt_mask)no));
}

BT_INLINE bt_lanes bt_magnitude(bt_lanes a) { return (bt_lanes)((bt_mask)a & INT64_MAX); }

BT_INLINE bt_lanes bt_lane_numbers(void) {
  return bt_load((const double[]){0, 1, 2, 3, 4, 5, 6, 7}, BT_LANES);
}

BT_INLINE double bt_total(bt_lanes v) {
  double sum = 0;
  for (int i = 0; i < BT_LANES; i++) sum += v[i];
  return sum;
}

#endif
