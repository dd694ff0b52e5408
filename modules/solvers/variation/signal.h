/* The total variation of a signal, solved exactly in linear time:
 *
 *     minimize  sum_i weight_i (z_i - target_i)^2  +  lambda sum_j cost_j |z_{j+1} - z_j|. */
#ifndef BT_SOLVERS_SIGNAL_H
#define BT_SOLVERS_SIGNAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/sizes.h"

/* In place of the square, a loss whose slope is x / width, held between `low` and `high`; with a width of 0
 * it has a kink, or two with no slope within `slack` of zero. A fall and a rise cost so many times their
 * size, of which one may be 0 and the other infinite. */
typedef struct {
  double low, high, width, slack, fall, rise;
} bt_robust;

typedef struct {
  size_t n;
  const double *weight, *target; /* n each; a weight of 0 marks a missing entry, and not all are missing */
  const double *cost;            /* n - 1, positive */
  double lambda;
  const bt_robust *robust; /* for bt_solve_robust alone */
} bt_signal;

/* z, and the derivatives that prove it optimal: `slope` (n) of each square, and `tension` (n - 1) of each
 * absolute value. */
typedef struct {
  double *z, *slope, *tension;
} bt_signal_answer;

/* Solves a signal with no entry missing, and returns the number of its flat stretches. The second function
 * gives the bytes of scratch. */
size_t bt_solve_signal(const bt_signal *signal, void *scratch, bt_signal_answer out);
size_t bt_signal_scratch(size_t n);

/* Fills `jumps` (n) with the sign of each difference of that answer, unless it finds that too slow. */
bool bt_find_string(const bt_signal *signal, int8_t *jumps);

/* As bt_solve_signal, where only a fall costs, and without bound: the tensions are at most 0. */
size_t bt_solve_rising(const bt_signal *signal, void *scratch, bt_signal_answer out);
size_t bt_rising_scratch(size_t n);

/* Either problem under a robust loss, in time n log n. */
size_t bt_solve_robust(const bt_signal *signal, void *scratch, bt_signal_answer out);
size_t bt_robust_scratch(size_t n);

/* The signal without its missing entries, in `room` for 3 n numbers. */
bt_signal bt_close_gaps(const bt_signal *signal, double *room);

/* The whole answer from that one's. Missing entries share a jump evenly among its cheapest differences. */
void bt_open_gaps(const bt_signal *signal, const bt_signal *closed, bt_signal_answer found,
                  bt_signal_answer out);

#endif
