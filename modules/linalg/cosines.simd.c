#include "linalg/cosines.h"

#include "base/lanes.h"

/* A sign of -1 turns the other way. */
BT_INLINE void turn(size_t n, const double own[2], const double *turns, double sign, double *line) {
  const double c = own[0], s = own[1];
#pragma omp simd
  for (size_t j = 0; j < n; j++) {
    const double re = c * turns[2 * j] - s * turns[2 * j + 1];
    const double im = sign * (c * turns[2 * j + 1] + s * turns[2 * j]), a = line[2 * j], b = line[2 * j + 1];
    line[2 * j] = a * re - b * im;
    line[2 * j + 1] = a * im + b * re;
  }
}

/* Mixes the places j and n - j. Read backwards, the latter has its two parts exchanged. */
BT_INLINE void fold(size_t n, double share, double *line) {
  line[1] = -line[1];
#pragma omp simd
  for (size_t i = 2; i <= n; i++) {
    const double a = share * line[i], b = share * line[2 * n + 1 - i];
    line[i] = (i % 2 == 0 ? a : -a) - b;
    line[2 * n + 1 - i] = (i % 2 == 0 ? -b : b) - a;
  }
}

static void to_cosines(size_t n, const double own[2], const double *turns, double *line) {
  turn(n, own, turns, 1, line);
  fold(n, 0.5, line);
}

static void from_cosines(size_t n, const double own[2], const double *turns, double *line) {
  fold(n, 1, line);
  turn(n, own, turns, -1, line);
}

const bt_cosine_loops BT_SIMD_NAME(bt_cosines) = {to_cosines, from_cosines};
