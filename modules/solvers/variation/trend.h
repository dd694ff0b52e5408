/* Trend filtering by an active set of knots:
 *
 *     minimize  sum_i weight_i (z_i - target_i)^2  +  lambda sum_j cost_j |k-th difference of z at j|. */
#ifndef BT_SOLVERS_TREND_H
#define BT_SOLVERS_TREND_H

#include <stddef.h>

#include "base/status.h"
#include "solvers/variation/signal.h"

enum { BT_MAX_TREND_ORDER = 4 };

size_t bt_trend_scratch(size_t n);

/* Every weight is positive, and there are n - order costs. `tension` is read first: the search starts with
 * knots where it is 1 or -1. The outputs are those of bt_solve_signal, and are the best so far if the
 * search gives up. `*rank` is that of the answer's splines on the entries where `present` is not zero. */
bt_status bt_solve_trend(const bt_signal *signal, int order, const double *present, void *scratch, double *z,
                         double *slope, double *tension, size_t *rank, size_t *steps);

#endif
