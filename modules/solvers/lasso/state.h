/* What the files of the lasso share. The members of the working set sit in numbered slots, and their Gram
 * matrix is kept. The active set is the members whose coefficient is not zero, and its factor is kept too. */
#ifndef BT_LASSO_STATE_H
#define BT_LASSO_STATE_H

#include <math.h>
#include <stdint.h>

#include "linalg/update.h"
#include "solvers/lasso/lasso.h"
#include "solvers/lasso/sweeps.h"

#define BT_NO_SLOT SIZE_MAX

typedef struct {
  size_t column;
  double ratio, gain; /* its pressure over its lambda, and over its norm */
} bt_candidate;

/* What descent.c keeps. */
typedef struct {
  bt_sweeps sweeps;
  bool ordered;
  size_t *order, *rank;      /* the columns from short to long, and each one's place among them */
  double *lengths;           /* their norms, without the weights */
  bool *near;                /* by column, whether it is watched */
  size_t *watched, watching; /* the non-zeros, and the zeros that the last pass found near lambda */
  bool *wanted;              /* by rank */
  float *entries;            /* as they lie in A, times the roots of the weights, over their column's norm */
  double *common;            /* by column, their product with the roots, over the norm of those */
  double roots_norm;
  double unit;  /* of the sweeps, which keeps them within the range of single precision */
  bool *copied; /* by column, whether those are up to date */
  double *roots;
  bool weighed;                       /* whether the weights are still those of the roots */
  double total_lambda;                /* of the last solve */
  double *earlier_z, *earlier_fitted; /* the answer at the lambda before that */
} bt_descent;

struct bt_lasso {
  bt_columns A;
  bt_sketch sketch;
  size_t passes; /* over all of A */
  const double *b, *w;
  double b_norm;
  bt_lasso_penalty penalty;
  size_t steps;

  /* By row, then by column. */
  double *fitted;      /* A z */
  double *weighted;    /* w (A z - b) */
  double *z, *norm;    /* the columns' weighted norms; outside the working set, under earlier weights */
  double *correlation; /* A' weighted; outside the working set, an estimate or an earlier value */
  double *doubt;       /* a bound on its error, had `weighted` stayed as it was `screened` */
  double *screened, *scratch;
  bool measured; /* whether `weighted` and the members' correlations are up to date */
  double noise;  /* the rounding error of a correlation, for a column of norm 1 */
  size_t *slot, *listed;
  bt_candidate *candidates;

  /* By slot. */
  size_t members, capacity, *column;
  bool chosen;      /* whether the members have been chosen since the last pass */
  double *gram;     /* `capacity` apart, both triangles, without the ridge */
  double *gradient; /* of all but the l1 term */

  /* By place in the active set. The factor covers its first factor.size members. */
  size_t actives, *active;
  bt_factor factor;
  double *factored_ridge, shift;
  double *descent, *direction, *target;

  bt_descent descent_state;
  bool stalled; /* whether descent has once been too slow */
};

static inline double bt_lasso_curvature(const bt_lasso *self, size_t j) {
  return self->norm[j] * self->norm[j] + self->penalty.ridge[j];
}

/* The gradient of all but the l1 term, given the column's correlation. */
static inline double bt_lasso_gradient(const bt_lasso *self, size_t j, double correlation) {
  return correlation + (self->penalty.ridge[j] * self->z[j] - self->penalty.pull[j]);
}

/* The rounding error to be expected in that gradient. */
static inline double bt_lasso_slack(const bt_lasso *self, size_t j) {
  return self->noise * self->norm[j] + 0x1p-51 * fabs(self->penalty.pull[j]);
}

/* How hard a gradient pushes a zero in a direction that it may take. */
static inline double bt_lasso_pressure(const bt_lasso *self, size_t j, double gradient) {
  return self->penalty.side[j] == 0 ? fabs(gradient) : -self->penalty.side[j] * gradient;
}

/* The distance from -gradient to the subgradients of `level` lambda |z|, on its side. */
static inline double bt_lasso_violation(const bt_lasso *self, size_t j, double gradient, double level) {
  const double z = self->z[j], lambda = level * self->penalty.lambda[j];
  return z != 0 ? fabs(gradient + copysign(lambda, z)) : bt_lasso_pressure(self, j, gradient) - lambda;
}

/* Makes `fitted` that of z. */
void bt_lasso_refit(bt_lasso *self);

/* Makes `weighted` that of `fitted`. */
void bt_lasso_weigh_residual(bt_lasso *self);

/* Sets `noise`, from a list that holds the non-zeros. */
void bt_lasso_find_noise(bt_lasso *self, const size_t *listed, size_t count);

/* The correlations of the members and the non-zeros, and if `whole` of the others. */
void bt_lasso_measure(bt_lasso *self, bool whole);

/* Solves to the tolerance, or only roughly unless `whole`; false if `most` steps do not suffice. It needs
 * compressed columns, and no members. */
bool bt_lasso_descend(bt_lasso *self, bool whole, double tolerance, size_t most);

/* Brings the correlations outside the working set as near as they need be, but for the columns that it lists
 * and counts. */
size_t bt_lasso_screen(bt_lasso *self, size_t *listed);

/* Both of those in one pass over compressed columns, which also lists the columns to watch. */
void bt_lasso_watch(bt_lasso *self);

/* Minimizes over the working set, with each lambda multiplied by `level`. It needs the correlations of z. */
bt_status bt_lasso_solve_members(bt_lasso *self, double level);

/* The least share of an active column's curvature that those before it do not explain. */
double bt_lasso_least_pivot(const bt_lasso *self);

#endif
