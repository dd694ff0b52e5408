/* A pass that reads little. Of a column outside the working set, all that matters is on which side of lambda
 * its pressure lies. Each has a correlation and a bound on its error. When the weighted residual moves by d,
 * the bound grows by |column| |d|. If that leaves the side in doubt the sketch is read, and if that does too,
 * the column itself. Compressed columns have no sketch. */
#include "linalg/lapack.h"
#include "solvers/lasso/state.h"

/* A sketch costs about so many passes to make. */
enum { PASSES_BEFORE_SKETCH = 4 };

static bool is_outside(const bt_lasso *self, size_t j) {
  return self->z[j] == 0 && self->slot[j] == BT_NO_SLOT;
}

static double pressure(const bt_lasso *self, size_t j) {
  return bt_lasso_pressure(self, j, bt_lasso_gradient(self, j, self->correlation[j]));
}

/* How far the weighted residual has moved since the last call. */
static double drift(bt_lasso *self) {
  const int n = (int)self->A.rows;
  cblas_daxpy(n, -1, self->weighted, 1, self->screened, 1);
  const double distance = cblas_dnrm2(n, self->screened, 1);
  cblas_dcopy(n, self->weighted, 1, self->screened, 1);
  return distance;
}

size_t bt_lasso_screen(bt_lasso *self, size_t *listed) {
  const bt_columns *A = &self->A;
  const double *lambda = self->penalty.lambda;
  size_t count = 0;
  if (++self->passes < PASSES_BEFORE_SKETCH || !self->sketch.length) {
    for (size_t j = 0; j < A->cols; j++)
      if (is_outside(self, j)) listed[count++] = j;
    return count;
  }
  if (self->passes == PASSES_BEFORE_SKETCH) {
    A->loops->sketch(A, &self->sketch);
    for (size_t j = 0; j < A->cols; j++) self->doubt[j] = INFINITY;
    cblas_dcopy((int)A->rows, self->weighted, 1, self->screened, 1);
  }
  const double distance = drift(self);
  for (size_t j = 0; j < A->cols; j++) {
    self->doubt[j] += distance * self->sketch.length[j];
    const bool held = pressure(self, j) + self->doubt[j] < BT_WATCHED * lambda[j];
    if (!is_outside(self, j)) continue;
    listed[count] = j;
    count += !held;
  }
  if (!A->loops->estimate) return count;
  const double error = A->loops->estimate(A, &self->sketch, listed, count, self->weighted, self->correlation);
  size_t left = 0;
  for (size_t k = 0; k < count; k++) {
    const size_t j = listed[k];
    self->doubt[j] = error * self->sketch.step[j];
    const bool clear = fabs(pressure(self, j) - lambda[j]) > self->doubt[j];
    if (!clear) listed[left++] = j;
  }
  return left;
}
