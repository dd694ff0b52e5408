/* The gradient is the least subgradient, and a step stops each coordinate at zero. Where that makes the step
 * no gain, a sweep of coordinate descent takes its place. Sweeps alone are several times slower on counts,
 * whose columns all share their mean. */
#include "solvers/lasso/sweeps.h"

#include <math.h>
#include <string.h>

#include "base/status.h"

enum { AHEAD = 4 }; /* columns, enough for the memory to answer */

/* In entries: what a column costs beside its own, and what waking the threads does. */
enum { COLUMN_WORK = 8, LEAST_SHARED = 20000 };

/* Sweeps find the signs sooner. They go first, until they change no more than one in so many. */
enum { SETTLED = 500, MOST_SETTLING = 8 };

/* What a part adds up of the gradient g, the earlier one e, and the non-zeros' common parts v. */
typedef struct {
  bt_violations found;
  double gg, ge, vg, ve, vv;
} gradient_sums;

typedef struct {
  size_t parts, ends[BT_MOST_PARTS + 1]; /* the columns in runs of equal work, one for a thread */
  double *gradient, *direction, *y;      /* the last is a trial */
  double *images, *moved; /* by part, B direction, and zeros between steps; and B (y - y0) at the trial */
  double size;            /* the gradient times its scaled self */
  double along, kept;     /* the direction is along v - g + kept times the last */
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

static inline double lambda_of(const bt_coordinate *c) { return c->above < c->below ? c->above : c->below; }

static double objective(const bt_sweeps *self, const double *y, const double *moved) {
  double sum = product(moved, moved, self->rows) / 2;
  for (size_t s = 0; s < self->count; s++) {
    const bt_coordinate *c = &self->coordinates[s];
    const double move = y[s] - c->start;
    sum += move * (c->slope + c->ridge * move / 2) + lambda_of(c) * (fabs(y[s]) - fabs(c->start));
  }
  return sum;
}

static size_t work_of(const bt_coordinate *c) { return COLUMN_WORK + (size_t)(c->end - c->first); }

/* Each part has an image of its own to add up, so their best number is a root of the entries a row. It does not
 * depend on the threads, whose number then does not show in a result. */
static void share_out(const bt_sweeps *self, search *at) {
  size_t work = 0;
  for (size_t s = 0; s < self->count; s++) work += work_of(&self->coordinates[s]);
  at->parts = 1;
  while (at->parts < BT_MOST_PARTS && work > LEAST_SHARED + 4 * at->parts * at->parts * self->rows)
    at->parts *= 2;
  size_t s = 0, done = 0;
  for (size_t part = 1; part <= at->parts; part++) {
    while (done < work * part / at->parts) done += work_of(&self->coordinates[s++]);
    at->ends[part] = s;
  }
}

static gradient_sums part_gradient(const bt_sweeps *self, const search *at, size_t part) {
  gradient_sums sums = {0};
  for (size_t s = at->ends[part]; s < at->ends[part + 1]; s++) {
    const bt_coordinate *c = &self->coordinates[s];
    const double y = self->y[s], slope = smooth_slope(self, s), earlier = at->gradient[s];
    const double g = y == 0 ? -shrunk(c, -slope) : slope + copysign(lambda_of(c), y);
    const double v = y == 0 ? 0 : c->common;
    at->gradient[s] = g;
    sums.found.largest = fabs(g) > sums.found.largest ? fabs(g) : sums.found.largest;
    sums.found.sum += fabs(g * y);
    sums.gg += g * g;
    sums.ge += g * earlier;
    sums.vg += v * g;
    sums.ve += v * earlier;
    sums.vv += v * v;
  }
  return sums;
}

/* Finds the gradient, and the next direction: by Polak and Ribiere, or else straight down. Counts share their
 * mean, which gives B'B one eigenvalue far above the others, so the gradient is scaled by the inverse of
 * I + v v'. */
static bt_violations turn(const bt_sweeps *self, search *at, bool afresh) {
  gradient_sums by_part[BT_MOST_PARTS], all = {0};
#pragma omp parallel for if (at->parts > 1)
  for (size_t part = 0; part < at->parts; part++) by_part[part] = part_gradient(self, at, part);
  for (const gradient_sums *sums = by_part; sums < by_part + at->parts; sums++) {
    all.found.largest = fmax(all.found.largest, sums->found.largest);
    all.found.sum += sums->found.sum;
    all.gg += sums->gg;
    all.ge += sums->ge;
    all.vg += sums->vg;
    all.ve += sums->ve;
    all.vv += sums->vv;
  }
  at->along = all.vg / (1 + all.vv);
  const double size = all.gg - at->along * all.vg;
  at->kept = afresh ? 0 : fmax(0, (size - all.ge + at->along * all.ve) / at->size);
  at->size = size;
  return all.found;
}

/* Of the objective along the direction. */
typedef struct {
  double slope, curvature;
} parabola;

/* A zero only follows its own gradient. */
static parabola part_direction(const bt_sweeps *self, const search *at, size_t part) {
  parabola sums = {0, 0};
  double *image = at->images + part * self->rows;
  for (size_t s = at->ends[part]; s < at->ends[part + 1]; s++) {
    const bt_coordinate *c = &self->coordinates[s];
    if (s + AHEAD < self->count) __builtin_prefetch(c[AHEAD].first);
    const double d = (self->y[s] == 0 ? 0 : at->kept * at->direction[s] + at->along * c->common) - at->gradient[s];
    at->direction[s] = d;
    if (d != 0) add(c->first, c->end, c->gain * d, image);
    sums.slope += d * at->gradient[s];
    sums.curvature += c->ridge * d * d;
  }
  return sums;
}

/* Leaves B direction in the trial's `moved`. */
static parabola find_direction(const bt_sweeps *self, const search *at) {
  const size_t n = self->rows;
  parabola by_part[BT_MOST_PARTS], all = {0, 0};
#pragma omp parallel for if (at->parts > 1)
  for (size_t part = 0; part < at->parts; part++) by_part[part] = part_direction(self, at, part);
  memcpy(at->moved, at->images, n * sizeof *at->moved);
  for (size_t part = 0; part < at->parts; part++) {
    all.slope += by_part[part].slope;
    all.curvature += by_part[part].curvature;
    if (part == 0) continue;
#pragma omp simd
    for (size_t i = 0; i < n; i++) at->moved[i] += at->images[part * n + i];
  }
  memset(at->images, 0, at->parts * n * sizeof *at->images);
  all.curvature += product(at->moved, at->moved, n);
  return all;
}

/* Goes to the least along the direction, unless the signs that it would change make that no gain. */
static bool advance(const bt_sweeps *self, const search *at) {
  const size_t n = self->rows;
  const parabola line = find_direction(self, at);
  const double length = -line.slope / line.curvature;
  if (!(length > 0 && isfinite(length))) return false;
#pragma omp simd
  for (size_t i = 0; i < n; i++) at->moved[i] = self->moved[i] + length * at->moved[i];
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
  memcpy(self->moved, at->moved, n * sizeof *self->moved);
  return true;
}

size_t bt_sweeps_run(const bt_sweeps *self, bt_violations goal, double share, size_t most) {
  const size_t k = self->count;
  search at = {.gradient = self->scratch,
               .direction = self->scratch + k,
               .y = self->scratch + 2 * k,
               .moved = self->scratch + 3 * k,
               .images = self->scratch + 3 * k + self->rows};
  memset(self->moved, 0, self->rows * sizeof *self->moved);
  bt_violations found;
  size_t done = 1, changes = sweep(self, &found);
  goal = (bt_violations){fmax(goal.largest, share * found.largest), fmax(goal.sum, share * found.sum)};
  for (; changes * SETTLED > k && done < MOST_SETTLING; done++) changes = sweep(self, &found);
  if (share > 0 && found.largest <= goal.largest && found.sum <= goal.sum) return done;
  share_out(self, &at);
  memset(at.gradient, 0, k * sizeof *at.gradient);
  memset(at.direction, 0, k * sizeof *at.direction);
  memset(at.images, 0, at.parts * self->rows * sizeof *at.images);
  for (bool afresh = true; done < most && !bt_interrupted; done++) {
    found = turn(self, &at, afresh);
    if (found.largest <= goal.largest && found.sum <= goal.sum) break;
    afresh = !advance(self, &at);
    if (afresh) sweep(self, &found);
  }
  return done;
}
