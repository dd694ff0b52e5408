/* The gradient is the least subgradient, and a step stops each coordinate at zero. Where that makes the step
 * no gain, a sweep of coordinate descent takes its place. Sweeps alone are several times slower on counts,
 * whose columns all share their mean. */
#include "solvers/lasso/sweeps.h"

#include <math.h>
#include <string.h>

#include "base/status.h"

enum { AHEAD = 4 }; /* columns, enough for the memory to answer */
enum { THREADED_COLUMNS = 400 };

/* Sweeps find the signs sooner. They go first, until they change no more than one in so many. */
enum { SETTLED = 500, MOST_SETTLING = 8 };

typedef struct {
  double *gradient, *earlier, *scaled, *direction, *y; /* the last is a trial */
  double *image, *moved;                               /* B direction; and B (y - y0) at the trial */
  double size;                                         /* the earlier gradient times its scaled self */
} search;

static inline double dot(const bt_entry *e, const bt_entry *end, const double *u) {
  double sum[4] = {0};
  for (; e + 4 <= end; e += 4) {
    sum[0] += e[0].value * u[e[0].row];
    sum[1] += e[1].value * u[e[1].row];
    sum[2] += e[2].value * u[e[2].row];
    sum[3] += e[3].value * u[e[3].row];
  }
  for (; e < end; e++) sum[0] += e->value * u[e->row];
  return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

static inline void add(const bt_entry *e, const bt_entry *end, double factor, double *u) {
#pragma GCC unroll 4
  for (; e < end; e++) u[e->row] += factor * e->value;
}

/* BLAS would wake its threads for this. */
static double product(const double *a, const double *b, size_t count) {
  enum { LANES = 8 };
  double sums[LANES] = {0}, sum = 0;
  size_t i = 0;
  for (; i + LANES <= count; i += LANES)
#pragma GCC unroll 8
    for (size_t k = 0; k < LANES; k++) sums[k] += a[i + k] * b[i + k];
  for (; i < count; i++) sum += a[i] * b[i];
  for (size_t k = 0; k < LANES; k++) sum += sums[k];
  return sum;
}

/* Of all but the l1 term. */
static inline double smooth_slope(const bt_sweeps *self, size_t s) {
  const bt_coordinate *c = &self->coordinates[s];
  if (s + AHEAD < self->count) __builtin_prefetch(c[AHEAD].first);
  return c->slope + c->ridge * (self->y[s] - c->start) + c->gain * dot(c->first, c->end, self->moved);
}

static inline double shrunk(const bt_coordinate *c, double value) {
  const double up = value - c->above, down = value + c->below;
  return (up > 0 ? up : 0) + (down < 0 ? down : 0);
}

/* Returns how many coordinates have left zero or reached it. Their steps are their violations before them. */
static size_t sweep(const bt_sweeps *self, bt_violations *found) {
  size_t changes = 0;
  *found = (bt_violations){0, 0};
  for (size_t s = 0; s < self->count; s++) {
    const bt_coordinate *c = &self->coordinates[s];
    const double y = self->y[s], next = shrunk(c, y - smooth_slope(self, s));
    if (next == y) continue;
    self->y[s] = next;
    add(c->first, c->end, c->gain * (next - y), self->moved);
    changes += !(next * y > 0);
    *found = (bt_violations){fmax(found->largest, fabs(next - y)), found->sum + fabs((next - y) * y)};
  }
  return changes;
}

static bt_violations find_gradient(const bt_sweeps *self, double *gradient) {
#pragma omp parallel for schedule(static, 16) if (self->count > THREADED_COLUMNS)
  for (size_t s = 0; s < self->count; s++) {
    const bt_coordinate *c = &self->coordinates[s];
    const double y = self->y[s], slope = smooth_slope(self, s);
    gradient[s] = y == 0 ? -shrunk(c, -slope) : slope + (y > 0 ? c->above : -c->below);
  }
  bt_violations found = {0, 0};
  for (size_t s = 0; s < self->count; s++) {
    found.largest = fabs(gradient[s]) > found.largest ? fabs(gradient[s]) : found.largest;
    found.sum += fabs(gradient[s] * self->y[s]);
  }
  return found;
}

/* Counts share their mean, which gives B'B one eigenvalue far above the others. So the gradient is scaled by
 * the inverse of I + v v', where v has the common parts of the non-zeros. */
static void precondition(const bt_sweeps *self, const search *at) {
  double along = 0, squares = 1;
  for (size_t s = 0; s < self->count; s++) {
    const double v = self->y[s] != 0 ? self->coordinates[s].common : 0;
    at->scaled[s] = v;
    along += v * at->gradient[s];
    squares += v * v;
  }
  const double share = along / squares;
  for (size_t s = 0; s < self->count; s++) at->scaled[s] = at->gradient[s] - share * at->scaled[s];
}

/* By Polak and Ribiere, or else straight down. A zero only follows its own gradient. */
static void turn(const bt_sweeps *self, search *at, bool afresh) {
  const size_t k = self->count;
  precondition(self, at);
  const double size = product(at->scaled, at->gradient, k);
  const double share = afresh ? 0 : (size - product(at->scaled, at->earlier, k)) / at->size;
  for (size_t s = 0; s < self->count; s++) {
    at->direction[s] = (share > 0 && self->y[s] != 0 ? share * at->direction[s] : 0) - at->scaled[s];
    at->earlier[s] = at->gradient[s];
  }
  at->size = size;
}

static double objective(const bt_sweeps *self, const double *y, const double *moved) {
  double sum = product(moved, moved, self->rows) / 2;
  for (size_t s = 0; s < self->count; s++) {
    const bt_coordinate *c = &self->coordinates[s];
    const double move = y[s] - c->start, lambda = c->above < c->below ? c->above : c->below;
    sum += move * (c->slope + c->ridge * move / 2) + lambda * (fabs(y[s]) - fabs(c->start));
  }
  return sum;
}

/* Goes to the least along the direction, unless the signs that it would change make that no gain. */
static bool advance(const bt_sweeps *self, const search *at) {
  const size_t n = self->rows, k = self->count;
  double curvature = 0;
  memset(at->image, 0, self->rows * sizeof *at->image);
  for (size_t s = 0; s < self->count; s++) {
    const bt_coordinate *c = &self->coordinates[s];
    if (s + AHEAD < self->count) __builtin_prefetch(c[AHEAD].first);
    if (at->direction[s] != 0) add(c->first, c->end, c->gain * at->direction[s], at->image);
    curvature += c->ridge * at->direction[s] * at->direction[s];
  }
  curvature += product(at->image, at->image, n);
  const double length = -product(at->gradient, at->direction, k) / curvature;
  if (!(length > 0 && isfinite(length))) return false;
#pragma omp simd
  for (size_t i = 0; i < self->rows; i++) at->moved[i] = self->moved[i] + length * at->image[i];
  bool stopped = false;
  for (size_t s = 0; s < self->count; s++) {
    const bt_coordinate *c = &self->coordinates[s];
    at->y[s] = self->y[s] + length * at->direction[s];
    if (at->y[s] * self->y[s] >= 0 || c->above + c->below == 0) continue;
    add(c->first, c->end, -c->gain * at->y[s], at->moved);
    at->y[s] = 0;
    stopped = true;
  }
  if (stopped && !(objective(self, at->y, at->moved) < objective(self, self->y, self->moved))) return false;
  memcpy(self->y, at->y, self->count * sizeof *self->y);
  memcpy(self->moved, at->moved, self->rows * sizeof *self->moved);
  return true;
}

size_t bt_sweeps_run(const bt_sweeps *self, bt_violations goal, double share, size_t most) {
  double *by_row = self->scratch, *by_column = by_row + 2 * self->rows;
  const size_t k = self->count;
  search at = {.gradient = by_column,
               .earlier = by_column + k,
               .scaled = by_column + 2 * k,
               .direction = by_column + 3 * k,
               .y = by_column + 4 * k,
               .image = by_row,
               .moved = by_row + self->rows};
  memset(self->moved, 0, self->rows * sizeof *self->moved);
  bt_violations found;
  size_t done = 1, changes = sweep(self, &found);
  goal = (bt_violations){fmax(goal.largest, share * found.largest), fmax(goal.sum, share * found.sum)};
  for (; changes * SETTLED > k && done < MOST_SETTLING; done++) changes = sweep(self, &found);
  if (share > 0 && found.largest <= goal.largest && found.sum <= goal.sum) return done;
  for (bool afresh = true; done < most && !bt_interrupted; done++) {
    found = find_gradient(self, at.gradient);
    if (found.largest <= goal.largest && found.sum <= goal.sum) break;
    turn(self, &at, afresh);
    afresh = !advance(self, &at);
    if (afresh) sweep(self, &found);
  }
  return done;
}
