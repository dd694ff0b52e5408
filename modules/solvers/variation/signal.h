/* The total variation of a signal, solved exactly in linear time:
 *
 *     minimize  sum_i weight_i (z_i - target_i)^2  +  lambda sum_j cost_j |z_{j+1} - z_j|. */
#ifndef BT_SOLVERS_SIGNAL_H
#define BT_SOLVERS_SIGNAL_H

#include <stddef.h>

typedef struct {
  size_t n;
  const double *weight, *target; /* n each; a weight of 0 marks a missing entry, and not all are missing */
  const double *cost;            /* n - 1, positive */
  double lambda;
} bt_signal;

/* The bytes of scratch that a signal of n entries needs. */
size_t bt_signal_scratch(size_t n);

/* Fills z, and the derivatives that prove it optimal: `slope` (n) of each square, and `tension` (n - 1,
 * within
 * [-1, 1]) of each absolute value. Missing entries share a jump evenly among its cheapest differences.
 * Returns the number of flat stretches that hold data. */
size_t bt_solve_signal(const bt_signal *signal, void *scratch, double *z, double *slope, double *tension);

/* The same loss over the z that never fall, without lambda and the costs. Fills z and `slope` as above, and
 * `tension` with the duals of the differences, which are at most 0. `ends` is scratch for n entries. */
size_t bt_solve_rising(const bt_signal *signal, size_t *ends, double *z, double *slope, double *tension);

#endif
