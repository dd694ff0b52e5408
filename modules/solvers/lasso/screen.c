/* A pass that reads little. Of a column outside the working set, all that matters is on which side of lambda
 * its pressure lies. Each has a correlation and a bound on its error. When the weighted residual moves by d,
 * the bound grows by |column| |d|. If that leaves the side in doubt the sketch is read, and if that does too,
 * the column itself. Compressed columns have no sketch. */
#include <string.h>

#include "linalg/lapack.h"
#include "solvers/lasso/state.h"

/* A sketch costs about so many passes to make. */
enum { PASSES_BEFORE_SKETCH = 4 };

/* Columns that may be above this share of lambda are read, so that the next working set is well chosen. */
#define NEAR 0.95

/* Entries that are worth threads, and the columns that each takes at a time. */
enum { THREADED_ENTRIES = 50000, STRETCH = 256 };

static bool is_outside(const bt_lasso *self, size_t j) {
  return self->z[j] == 0 && self->slot[j] == BT_NO_SLOT;
}

static inline double pressure(const bt_lasso *self, size_t j) {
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
    const bool held = pressure(self, j) + self->doubt[j] < NEAR * lambda[j];
    if (!held && is_outside(self, j)) listed[count++] = j;
  }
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

void bt_lasso_watch(bt_lasso *self) {
  const bt_columns *A = &self->A;
  bt_descent *own = &self->descent_state;
  bt_lasso_weigh_residual(self);
  const double distance = drift(self);
#pragma omp parallel for schedule(dynamic, STRETCH) if (A->start[A->cols] > THREADED_ENTRIES)
  for (size_t j = 0; j < A->cols; j++) {
    const double threshold = NEAR * self->penalty.lambda[j];
    self->doubt[j] += distance * own->lengths[j];
    own->near[j] = false;
    if (self->z[j] == 0 && pressure(self, j) + self->doubt[j] < threshold) continue;
    self->correlation[j] = bt_column_dot(A, j, self->weighted);
    self->doubt[j] = 0;
    own->near[j] = self->z[j] != 0 || pressure(self, j) >= threshold;
  }
  own->watching = 0;
  for (const bool *at = own->near, *end = at + A->cols; (at = memchr(at, true, (size_t)(end - at))); at++)
    own->watched[own->watching++] = (size_t)(at - own->near);
  bt_lasso_find_noise(self, own->watched, own->watching);
  self->measured = true;
  self->chosen = false;
}
