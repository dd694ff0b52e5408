/* From one line of a Fourier spectrum to cosine coefficients, and back, in place. With X those coefficients,
 * k' = rows - k and j' = n - j, the Fourier coefficient at (k, j) times its two turns is
 * X(k, j) - X(k', j') - i (X(k', j) + X(k, j')). Its place gets X(k, j) and X(k', j). */
#ifndef BT_COSINES_H
#define BT_COSINES_H

#include <stddef.h>

#include "base/simd.h"

/* The line and `turns` are n complex numbers, and `own` is the line's turn. */
typedef void bt_line_turn(size_t n, const double own[2], const double *turns, double *line);

typedef struct {
  bt_line_turn *to_cosines, *from_cosines;
} bt_cosine_loops;

BT_SIMD_DECLARE(bt_cosine_loops, bt_cosines);

#endif
