/* The lasso and the elastic net:
 *
 *     minimize  1/2 sum_i w_i (A z - b)_i^2  +  sum_j (1/2 ridge_j z_j^2 - pull_j z_j + lambda_j |z_j|).
 *
 * A bt_lasso holds A, b and w, and keeps what one solve leaves for the next. It owns none of its memory. */
#ifndef BT_LASSO_H
#define BT_LASSO_H

#include "base/status.h"
#include "solvers/lasso/columns.h"

typedef struct bt_lasso bt_lasso;

/* A value for each column. None of lambda and ridge is negative, and pull is 0 where ridge is. Where
 * side is 1 or -1, z may not have the other sign. */
typedef struct {
  const double *lambda, *ridge, *pull, *side;
} bt_lasso_penalty;

typedef struct {
  double *z;
  double *residual;    /* A z - b */
  double *correlation; /* A'w (A z - b); where z_j is 0, perhaps an estimate that is proven to keep it so */
  double *signs;       /* the subgradient of each |z_j| that comes nearest to proving z optimal */
  size_t steps;
  bool independent; /* true only if the columns where z is not 0 are clearly so, the ridge counted in */
  bool descended;   /* z is from an iteration, and within the tolerance unless that gave up */
  bool crowded;     /* z is no optimum: a ridge has made the non-zeros too many for a Gram matrix */
} bt_lasso_answer;

size_t bt_lasso_bytes(const bt_columns *A);

/* Lays a problem out in that many bytes, to start from z, or from 0 if z is NULL. A, b and w must outlive it,
 * and z must keep to the sides.
 */
bt_lasso *bt_lasso_start(void *memory, const bt_columns *A, const double *b, const double *w,
                         const double *z);

/* Changes b, and w unless that is NULL. New weights cost a new Gram matrix. */
void bt_lasso_aim(bt_lasso *self, const double *b, const double *w);

/* Fills the answer's arrays with the optimum, to rounding, or with the best point found within a bounded
 * number of steps. Unless `whole`, the columns outside the working set are left unchecked, and only z and the
 * residual are filled. On compressed columns, a tolerance above 0 allows an answer that only meets the
 * certificate at that, and a rough one unless `whole`; where that is slow to come, it gives up unless
 * `persist`. */
bt_status bt_lasso_solve(bt_lasso *self, const bt_lasso_penalty *penalty, bool whole, double tolerance,
                         bool persist, bt_lasso_answer *answer);

#endif
