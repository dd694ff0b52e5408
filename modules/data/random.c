/* Blackman and Vigna's xoshiro256++, seeded by splitmix64. Only integer operations and the correctly rounded
 * + - * / sqrt are used: a library's logarithm may differ in its last bit from one machine to the next. */
#include "data/random.h"

#include <math.h>
#include <string.h>

static uint64_t mix(uint64_t z) {
  z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
  z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
  return z ^ (z >> 31);
}

bt_random bt_random_start(uint64_t seed, uint64_t stream) {
  bt_random rng = {0};
  uint64_t counter = seed ^ mix(stream); /* mix(0) = 0 */
  for (int i = 0; i < 4; i++) {
    counter += 0x9e3779b97f4a7c15U;
    rng.state[i] = mix(counter);
  }
  return rng;
}

static inline uint64_t rotate(uint64_t x, int bits) { return (x << bits) | (x >> (64 - bits)); }

static inline uint64_t next_bits(bt_random *rng) {
  uint64_t *s = rng->state, result = rotate(s[0] + s[3], 23) + s[0], shifted = s[1] << 17;
  s[2] ^= s[0];
  s[3] ^= s[1];
  s[1] ^= s[2];
  s[0] ^= s[3];
  s[2] ^= shifted;
  s[3] = rotate(s[3], 45);
  return result;
}

static inline double next_uniform(bt_random *rng) {
  return (double)(int64_t)(next_bits(rng) >> 11) * 0x1p-53;
}

void bt_random_uniform(bt_random *rng, size_t n, double *out) {
  for (size_t i = 0; i < n; i++) out[i] = next_uniform(rng);
}

/* log x = e log 2 + 2 atanh((m - 1) / (m + 1)) for a normal x = m 2^e, with m between 1/sqrt 2 and sqrt 2. */
static inline double portable_log(double x) {
  const uint64_t root_half = 0x3fe6a09e667f3bcdU;
  uint64_t bits;
  memcpy(&bits, &x, sizeof bits);
  int64_t exponent = (int64_t)(bits - root_half) >> 52;
  bits -= (uint64_t)exponent << 52;
  memcpy(&x, &bits, sizeof x);
  double z = (x - 1) / (x + 1), w = z * z, series = 0;
#pragma GCC unroll 10
  for (int k = 19; k > 0; k -= 2) series = series * w + 1.0 / k;
  return (double)exponent * M_LN2 + 2 * z * series;
}

/* Marsaglia's polar method. Points are drawn a batch at a time, so that no branch depends on them. */
static void normal_pairs(bt_random *rng, size_t pairs, double *out) {
  enum { BATCH = 256 };
  for (size_t done = 0; done < pairs; done += BATCH) {
    size_t count = pairs - done < BATCH ? pairs - done : BATCH;
    double *point = out + 2 * done;
    for (size_t i = 0; i < count;) {
      double u = 2 * next_uniform(rng) - 1, v = 2 * next_uniform(rng) - 1, s = u * u + v * v;
      point[2 * i] = u;
      point[2 * i + 1] = v;
      i += (size_t)((s < 1) & (s > 0));
    }
    for (size_t i = 0; i < count; i++) {
      double s = point[2 * i] * point[2 * i] + point[2 * i + 1] * point[2 * i + 1];
      double factor = sqrt(-2 * portable_log(s) / s);
      point[2 * i] *= factor;
      point[2 * i + 1] *= factor;
    }
  }
}

void bt_random_normal(bt_random *rng, size_t n, double *out) {
  if (n > 0 && rng->has_spare) {
    *out++ = rng->spare;
    rng->has_spare = false;
    n--;
  }
  normal_pairs(rng, n / 2, out);
  if (n % 2 == 0) return;
  double pair[2];
  normal_pairs(rng, 1, pair);
  out[n - 1] = pair[0];
  rng->spare = pair[1];
  rng->has_spare = true;
}

/* Lemire's unbiased integer in [0, bound). */
static uint64_t next_below(bt_random *rng, uint64_t bound) {
  unsigned __int128 product;
  do product = (unsigned __int128)next_bits(rng) * bound;
  while ((uint64_t)product < bound && (uint64_t)product < -bound % bound);
  return (uint64_t)(product >> 64);
}

/* The Fisher-Yates shuffle, inside out. */
void bt_random_permutation(bt_random *rng, size_t n, double *out) {
  for (size_t i = 0; i < n; i++) {
    size_t j = next_below(rng, i + 1);
    if (j != i) out[i] = out[j];
    out[j] = (double)(i + 1);
  }
}

void bt_random_integers(bt_random *rng, uint64_t most, size_t n, double *out) {
  for (size_t i = 0; i < n; i++) out[i] = (double)(next_below(rng, most) + 1);
}

void bt_random_strata(bt_random *rng, size_t n, double *out) {
  bt_random_permutation(rng, n, out);
  for (size_t i = 0; i < n; i++) out[i] = fmin((out[i] - 1 + next_uniform(rng)) / (double)n, 1 - 0x1p-53);
}

/* From here on the hat of Hoermann's method holds, and three terms of Stirling's series are good to 1e-10. */
enum { LARGE_COUNT = 10 };

static double log_poisson(double k, double mean) {
  if (k < LARGE_COUNT) {
    double ratio = 1;
    for (int i = 1; i <= (int)k; i++) ratio *= mean / i;
    return portable_log(ratio) - mean;
  }
  double stirling = (1.0 / 12 - (1.0 / 360 - 1 / (1260 * k * k)) / (k * k)) / k;
  return (k - mean) - k * portable_log(k / mean) - portable_log(2 * M_PI * k) / 2 - stirling;
}

/* Hoermann's transformed rejection with squeeze, PTRS (1993), with the paper's constants. */
static double large_poisson(bt_random *rng, double mean) {
  const double b = 0.931 + 2.53 * sqrt(mean), a = -0.059 + 0.02483 * b;
  const double height = 1.1239 + 1.1328 / (b - 3.4), squeeze = 0.9277 - 3.6224 / (b - 2);
  for (;;) {
    double u = next_uniform(rng) - 0.5;
    double v = 1 - next_uniform(rng);
    double edge = 0.5 - fabs(u), k = floor((2 * a / edge + b) * u + mean + 0.43);
    if (edge >= 0.07 && v <= squeeze) return k;
    if (k < 0 || (edge < 0.013 && v > edge)) continue;
    if (portable_log(v * height / (a / (edge * edge) + b)) <= log_poisson(k, mean)) return k;
  }
}

/* A small count is the number of uniform factors that keep a product above exp(-mean). */
double bt_random_poisson(bt_random *rng, double mean) {
  if (mean >= LARGE_COUNT) return large_poisson(rng, mean);
  double product = 1;
  for (int count = 0;; count++) {
    product *= 1 - next_uniform(rng);
    if (portable_log(product) <= -mean) return count;
  }
}
