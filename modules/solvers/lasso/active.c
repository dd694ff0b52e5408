/* The lasso over its working set, by Gram updates alone. Two steps alternate, and each lowers the objective:
 * coordinate descent moves zeros off zero, and with the signs s held, the active set solves
 *
 *     (H + shift diag(H)) d = -(gradient + lambda s),
 *
 * losing each coefficient that reaches zero on the way. The shift is near rounding. Where columns are
 * dependent it sends d far along their null vector, so that one of them leaves; elsewhere the next step makes
 * up for it.
 */
#include "linalg/lapack.h"
#include "solvers/lasso/state.h"

#define LEAST_SHIFT 0x1p-43

enum { MOST_REFINEMENTS = 20, SPARE_STEPS = 200 };

static size_t active_column(const bt_lasso *self, size_t i) { return self->column[self->active[i]]; }

static void set_coefficient(bt_lasso *self, size_t s, double value) {
  const size_t j = self->column[s];
  const double change = value - self->z[j];
  self->z[j] = value;
  cblas_daxpy((int)self->members, change, self->gram + s * self->capacity, 1, self->gradient, 1);
  self->gradient[s] += self->penalty.ridge[j] * change;
}

static double violation(const bt_lasso *self, size_t s, double level) {
  return bt_lasso_violation(self, self->column[s], self->gradient[s], level);
}

/* Brings the factor up to the whole active set, with a larger shift if rounding calls for one. */
static bt_status complete_factor(bt_lasso *self) {
  bt_factor *L = &self->factor;
  if (L->size == 0) self->shift = LEAST_SHIFT;
  while (L->size < self->actives) {
    for (size_t k = 0; k < self->actives; k++) {
      const double *products = self->gram + self->active[k] * self->capacity;
      for (size_t i = k > L->size ? k : L->size; i < self->actives; i++)
        *bt_factor_at(L, i, k) = products[self->active[i]];
      if (k < L->size) continue;
      const double ridge = self->factored_ridge[self->active[k]] =
          self->penalty.ridge[active_column(self, k)];
      *bt_factor_at(L, k, k) = (products[self->active[k]] + ridge) * (1 + self->shift);
    }
    if (bt_factor_extend(L, self->actives)) break;
    L->size = 0;
    self->shift *= 16;
    if (self->shift > 1) return BT_SINGULAR;
  }
  return BT_OK;
}

static void leave(bt_lasso *self, size_t i) {
  set_coefficient(self, self->active[i], 0);
  bt_factor_remove(&self->factor, i, self->direction);
  for (self->actives--; i < self->actives; i++) {
    self->active[i] = self->active[i + 1];
    self->descent[i] = self->descent[i + 1];
    self->target[i] = self->target[i + 1];
  }
}

static bool is_kinked(const bt_lasso *self, size_t i) {
  const size_t j = active_column(self, i);
  return self->penalty.lambda[j] > 0 || self->penalty.side[j] != 0;
}

/* Moves the targets by the Newton step, or as far as the first to reach zero. Returns whether one did. */
static bool advance(bt_lasso *self) {
  double *d = self->direction, *target = self->target, length = 1;
  size_t first = SIZE_MAX;
  for (size_t i = 0; i < self->actives; i++) d[i] = self->descent[i];
  bt_factor_solve(&self->factor, d);
  for (size_t i = 0; i < self->actives; i++)
    if (is_kinked(self, i) && signbit(d[i]) != signbit(target[i]) && length * fabs(d[i]) > fabs(target[i])) {
      length = -target[i] / d[i];
      first = i;
    }
  for (size_t i = 0; i < self->actives; i++) {
    const double moved = target[i] + length * d[i];
    const bool crossed = is_kinked(self, i) && signbit(moved) != signbit(target[i]);
    target[i] = i == first || crossed ? copysign(0, target[i]) : moved;
    self->descent[i] *= 1 - length;
  }
  if (first != SIZE_MAX) leave(self, first);
  return first != SIZE_MAX;
}

/* A coefficient that moves no gradient by more than rounding ends as an exact zero. */
static void solve_active(bt_lasso *self, double level) {
  for (size_t i = 0; i < self->actives; i++) {
    const size_t j = active_column(self, i);
    self->target[i] = self->z[j];
    self->descent[i] =
        -self->gradient[self->active[i]] - copysign(level * self->penalty.lambda[j], self->z[j]);
  }
  while (advance(self) && !bt_interrupted) self->steps++;
  for (size_t i = self->actives; i-- > 0;) {
    const size_t j = active_column(self, i);
    if (fabs(self->target[i]) * bt_lasso_curvature(self, j) <= bt_lasso_slack(self, j))
      leave(self, i);
    else
      set_coefficient(self, self->active[i], self->target[i]);
  }
  self->steps++;
}

/* Takes the mean of the coordinate steps of all zeros that should move, which by convexity is a descent
 * however their columns are correlated. Returns their number. */
static size_t enter(bt_lasso *self, double level) {
  size_t count = 0, *entering = self->active + self->actives;
  for (size_t s = 0; s < self->members; s++) {
    const size_t j = self->column[s];
    const double excess = violation(self, s, level);
    if (self->z[j] != 0 || !(excess > 2 * bt_lasso_slack(self, j))) continue;
    self->direction[count] = -copysign(excess, self->gradient[s]) / bt_lasso_curvature(self, j);
    if (isnormal(self->direction[count])) entering[count++] = s;
  }
  for (size_t i = 0; i < count; i++) set_coefficient(self, entering[i], self->direction[i] / (double)count);
  self->actives += count;
  return count;
}

static bool stationary(const bt_lasso *self, double level) {
  for (size_t i = 0; i < self->actives; i++)
    if (violation(self, self->active[i], level) > bt_lasso_slack(self, active_column(self, i))) return false;
  return true;
}

bt_status bt_lasso_solve_members(bt_lasso *self, double level) {
  for (size_t s = 0; s < self->members; s++)
    self->gradient[s] = bt_lasso_gradient(self, self->column[s], self->correlation[self->column[s]]);
  for (size_t i = 0; i < self->factor.size; i++)
    if (self->factored_ridge[self->active[i]] != self->penalty.ridge[active_column(self, i)])
      self->factor.size = 0;
  size_t refinements = 0;
  for (size_t left = SPARE_STEPS + 2 * self->members; left > 0 && !bt_interrupted; left--) {
    const bt_status status = complete_factor(self);
    if (status != BT_OK) return status;
    solve_active(self, level);
    if (left > 1 && enter(self, level) > 0) continue;
    if (stationary(self, level) || ++refinements > MOST_REFINEMENTS) break;
  }
  return bt_poll();
}

double bt_lasso_least_pivot(const bt_lasso *self) {
  double least = 1;
  for (size_t i = 0; i < self->factor.size; i++) {
    const double pivot = *bt_factor_at(&self->factor, i, i);
    least = fmin(least, pivot * pivot / bt_lasso_curvature(self, active_column(self, i)));
  }
  return least;
}
