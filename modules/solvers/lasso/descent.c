/* The lasso on compressed columns by the steps of sweeps.h, for which a step costs the entries and not the
 * square of the non-zeros. It starts on the line through the last two answers. A first round is rough, and
 * shows which columns count; the next takes those to the tolerance. */
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "linalg/lapack.h"
#include "solvers/lasso/state.h"

enum { MOST_ROUNDS = 100, LEAST_INTAKE = 500 };

/* A rough round leaves this share of the violations. */
#define ROUGH 0.1
/* After it, a zero stays in the working set if its pressure is above this share of lambda. */
#define NEAR 0.98
/* The share of the tolerance that is used, since the certificate measures a little differently. */
#define SAFE 0.7
/* A round that falls short of its aim makes that of the next so much tighter. */
#define TIGHTER 0.3
/* The line is followed for at most so many times the distance between the two answers. */
#define FARTHEST 3

static int by_length(const void *first, const void *second, void *starts) {
  const size_t *start = starts, a = *(const size_t *)first, b = *(const size_t *)second;
  const size_t left = start[a + 1] - start[a], right = start[b + 1] - start[b];
  if (left != right) return left < right ? -1 : 1;
  return a < b ? -1 : 1;
}

/* Columns of one length follow each other, so that the processor foresees where each ends. The long ones
 * come last, since every step disturbs them. */
static void order_columns(bt_lasso *self) {
  bt_descent *own = &self->descent_state;
  for (size_t j = 0; j < self->A.cols; j++) own->order[j] = j;
  qsort_r(own->order, self->A.cols, sizeof *own->order, by_length, (void *)self->A.start);
  for (size_t k = 0; k < self->A.cols; k++) own->rank[own->order[k]] = k;
  memset(own->wanted, 0, self->A.cols * sizeof *own->wanted);
  memcpy(own->earlier_z, self->z, self->A.cols * sizeof *self->z);
  memcpy(own->earlier_fitted, self->fitted, self->A.rows * sizeof *self->fitted);
  own->ordered = true;
}

/* The first pass, which reads every column. */
static void begin(bt_lasso *self) {
  order_columns(self);
  for (size_t i = 0; i < self->A.rows; i++) self->screened[i] = 1;
  self->A.loops->norms(&self->A, self->screened, self->descent_state.lengths);
  for (size_t j = 0; j < self->A.cols; j++) {
    self->correlation[j] = 0;
    self->doubt[j] = INFINITY;
  }
  bt_lasso_watch(self);
}

static double pressure(const bt_lasso *self, size_t j) {
  return bt_lasso_pressure(self, j, bt_lasso_gradient(self, j, self->correlation[j]));
}

static void add_column(const bt_columns *A, size_t j, double factor, double *y) {
  for (size_t k = A->start[j]; k < A->start[j + 1]; k++) y[A->row[k]] += factor * A->value[k];
}

/* Goes to the least along the last move of lambda's, as far as the signs hold. */
static void predict(bt_lasso *self) {
  bt_descent *own = &self->descent_state;
  const bt_lasso_penalty *penalty = &self->penalty;
  double slope = 0, curvature = 0;
  for (size_t j = 0; j < self->A.cols; j++) {
    const double z = self->z[j], move = z - own->earlier_z[j];
    if (move == 0) continue;
    if (z == 0) {
      add_column(&self->A, j, move, own->earlier_fitted);
      own->earlier_z[j] = 0;
      continue;
    }
    slope += move * (bt_lasso_gradient(self, j, 0) + copysign(penalty->lambda[j], z));
    curvature += penalty->ridge[j] * move * move;
  }
  for (size_t i = 0; i < self->A.rows; i++) {
    const double move = self->fitted[i] - own->earlier_fitted[i];
    slope += self->w[i] * move * (self->fitted[i] - self->b[i]);
    curvature += self->w[i] * move * move;
  }
  const double length = curvature > 0 ? fmax(-1, fmin(-slope / curvature, FARTHEST)) : 0;
  for (size_t i = 0; i < self->A.rows; i++) {
    const double now = self->fitted[i];
    self->fitted[i] += length * (now - own->earlier_fitted[i]);
    own->earlier_fitted[i] = now;
  }
  for (size_t j = 0; j < self->A.cols; j++) {
    const double now = self->z[j], next = now + length * (now - own->earlier_z[j]);
    own->earlier_z[j] = now;
    self->z[j] = next * now > 0 ? next : 0;
    if (self->z[j] != next) add_column(&self->A, j, -next, self->fitted);
  }
}

static int by_ratio(const void *first, const void *second) {
  const bt_candidate *a = first, *b = second;
  return (a->ratio < b->ratio) - (a->ratio > b->ratio);
}

/* Lists the working set in its order: the non-zeros, and the zeros whose pressure is above that share of
 * lambda. From a cold start, only the most urgent of those. */
static size_t choose(bt_lasso *self, double margin) {
  bt_descent *own = &self->descent_state;
  size_t count = 0, room = LEAST_INTAKE;
  for (size_t k = 0; k < self->descent_state.watching; k++) {
    const size_t j = self->descent_state.watched[k];
    const double lambda = self->penalty.lambda[j];
    if (self->z[j] != 0) {
      own->wanted[own->rank[j]] = true;
      room++;
    } else if (pressure(self, j) >= margin * lambda) {
      const double ratio = lambda > 0 ? pressure(self, j) / lambda : INFINITY;
      self->candidates[count++] = (bt_candidate){.column = j, .ratio = ratio};
    }
  }
  if (count > room) qsort(self->candidates, count, sizeof *self->candidates, by_ratio);
  for (size_t k = 0; k < bt_min(count, room); k++) own->wanted[own->rank[self->candidates[k].column]] = true;
  size_t listed = 0;
  for (bool *at = own->wanted, *end = at + self->A.cols; (at = memchr(at, true, (size_t)(end - at)));) {
    self->listed[listed++] = own->order[at - own->wanted];
    *at = false;
  }
  return listed;
}

static void copy_column(bt_lasso *self, size_t j) {
  const bt_columns *A = &self->A;
  bt_descent *own = &self->descent_state;
  double squares = 0, sum = 0;
  for (size_t k = A->start[j]; k < A->start[j + 1]; k++) {
    const double root = own->roots[A->row[k]], entry = A->value[k] * root;
    squares += entry * entry;
    sum += entry * root;
  }
  self->norm[j] = sqrt(squares);
  const double scale = squares > 0 ? 1 / self->norm[j] : 0;
  for (size_t k = A->start[j]; k < A->start[j + 1]; k++)
    own->entries[k] = (float)(scale * A->value[k] * own->roots[A->row[k]]);
  own->common[j] = squares > 0 ? scale * sum / own->roots_norm : 0;
  own->copied[j] = true;
}

/* Adds a column to the sweeps, unless it has no effect. */
static void enlist(bt_lasso *self, size_t j) {
  bt_descent *own = &self->descent_state;
  if (!own->copied[j]) copy_column(self, j);
  const double size = sqrt(bt_lasso_curvature(self, j)), side = self->penalty.side[j];
  if (!(size > 0)) {
    self->z[j] = 0;
    return;
  }
  const double scale = 1 / size, lambda = scale / own->unit * self->penalty.lambda[j];
  self->listed[own->sweeps.count] = j;
  own->sweeps.coordinates[own->sweeps.count++] = (bt_coordinate){
      .row = self->A.row + self->A.start[j],
      .value = own->entries + self->A.start[j],
      .entries = self->A.start[j + 1] - self->A.start[j],
      .gain = scale * self->norm[j],
      .common = scale * self->norm[j] * own->common[j],
      .start = size / own->unit * self->z[j],
      .slope = scale / own->unit * bt_lasso_gradient(self, j, self->correlation[j]),
      .ridge = scale * scale * self->penalty.ridge[j],
      .above = side < 0 ? INFINITY : lambda,
      .below = side > 0 ? INFINITY : lambda,
  };
}

/* The violations that the certificate allows, in the units of the sweeps. */
static bt_violations allowed(const bt_lasso *self, double tolerance) {
  const bt_sweeps *sweeps = &self->descent_state.sweeps;
  double squares = 0, penalty = 0, size = 0;
#pragma omp simd reduction(+ : squares) simdlen(8)
  for (size_t i = 0; i < self->A.rows; i++) squares += self->weighted[i] * (self->fitted[i] - self->b[i]);
  for (size_t s = 0; s < sweeps->count; s++) {
    const bt_coordinate *c = &sweeps->coordinates[s];
    penalty += (c->above < c->below ? c->above : c->below) * fabs(sweeps->y[s]);
    size += fabs(sweeps->y[s]);
  }
  const double unit = self->descent_state.unit, noise = self->noise / unit;
  squares = squares / unit / unit;
  return (bt_violations){SAFE * tolerance * sqrt(squares) + 8 * noise,
                         SAFE * tolerance * (squares / 2 + penalty) + noise * size};
}

typedef enum { OPTIMAL, NEARLY, FAR } verdict;

static verdict judge(const bt_lasso *self, double tolerance) {
  const bt_violations in_units = allowed(self, tolerance);
  const double unit = self->descent_state.unit;
  const bt_violations goal = {unit * in_units.largest, unit * unit * in_units.sum};
  bool within = true;
  double sum = 0;
  for (size_t k = 0; k < self->descent_state.watching; k++) {
    const size_t j = self->descent_state.watched[k];
    const double excess = bt_lasso_violation(self, j, bt_lasso_gradient(self, j, self->correlation[j]), 1);
    if (excess <= 0) continue;
    const bool small = excess * excess <= goal.largest * goal.largest * bt_lasso_curvature(self, j);
    if (!small && self->z[j] == 0 && excess > self->penalty.lambda[j] / 2) return FAR;
    within &= small;
    sum += excess * fabs(self->z[j]);
  }
  return within && sum <= goal.sum ? OPTIMAL : NEARLY;
}

static void gather(bt_lasso *self, double margin) {
  const size_t count = choose(self, margin);
  if (!self->measured) {
    bt_lasso_weigh_residual(self);
    self->A.loops->correlate(&self->A, self->listed, count, self->weighted, self->correlation);
  }
  bt_sweeps *sweeps = &self->descent_state.sweeps;
  sweeps->count = 0;
  for (size_t k = 0; k < count; k++) {
    self->doubt[self->listed[k]] = INFINITY;
    enlist(self, self->listed[k]);
  }
  for (size_t s = 0; s < sweeps->count; s++) sweeps->y[s] = sweeps->coordinates[s].start;
}

static void solve_round(bt_lasso *self, double tolerance, double share, size_t most) {
  const bt_sweeps *sweeps = &self->descent_state.sweeps;
  self->steps += bt_sweeps_run(sweeps, allowed(self, tolerance), share, most);
  for (size_t s = 0; s < sweeps->count; s++)
    self->z[self->listed[s]] =
        self->descent_state.unit * sweeps->y[s] / sqrt(bt_lasso_curvature(self, self->listed[s]));
  bt_lasso_refit(self);
  self->measured = false;
}

static void weigh(bt_lasso *self) {
  bt_descent *own = &self->descent_state;
  for (size_t i = 0; i < self->A.rows; i++) own->roots[i] = sqrt(self->w[i]);
  own->roots_norm = sqrt(cblas_dasum((int)self->A.rows, self->w, 1));
  memset(own->copied, 0, self->A.cols * sizeof *own->copied);
  own->weighed = true;
}

bool bt_lasso_descend(bt_lasso *self, bool whole, double tolerance, size_t most) {
  bt_descent *own = &self->descent_state;
  if (!own->ordered) begin(self);
  const double total = cblas_dasum((int)self->A.cols, self->penalty.lambda, 1);
  const bool is_new = total != own->total_lambda;
  double margin = NEAR;
  if (is_new) {
    /* Pressures change about as fast as lambda does, and the last ones were measured at the earlier one. */
    margin = fmin(NEAR, NEAR * own->total_lambda / total);
    predict(self);
    self->measured = false;
    own->total_lambda = total;
  }
  if (!own->weighed) weigh(self);
  own->unit = self->b_norm > 0 ? self->b_norm : 1;
  double share = is_new || !whole ? ROUGH : 0, aim = tolerance;
  for (size_t round = 0; round < MOST_ROUNDS && self->steps < most && !bt_interrupted; round++) {
    gather(self, margin);
    solve_round(self, aim, share, most - self->steps);
    if (whole || is_new) bt_lasso_watch(self);
    if (!whole) return self->steps < most;
    const verdict found = judge(self, tolerance);
    if (found == OPTIMAL) return true;
    if (share == 0) aim *= TIGHTER;
    share = found == FAR ? ROUGH : 0;
    margin = NEAR;
  }
  return false;
}
