/* The gradient is the least subgradient, and a step stops each coordinate at zero. Where that makes the step
 * no gain, a sweep of coordinate descent takes its place. Sweeps alone are several times slower on counts,
 * whose columns all share their mean. */
#include "solvers/lasso/sweeps.h"

#include <math.h>
#include <string.h>

#include "base/clamp.h"
#include "base/status.h"

enum { AHEAD = 4 }; /* columns, enough for the memory to answer */

/* In entries: what a column costs beside its own, and what waking the threads does. */
enum { COLUMN_WORK = 8, LEAST_SHARED = 20000 };

/* Entries up to which a column ends before the processor has begun to fetch ahead in it. */
enum { SHORT = 128 };

/* Sweeps find the signs sooner. They go first, until they change no more than one in so many. */
enum { SETTLED = 500, MOST_SETTLING = 8 };

/* The gradient's error in single precision, as a share of the move's norm: a few roundings. */
#define BLUR 4e-7

typedef float quad __attribute__((vector_size(4 * sizeof(float))));

/* What a part adds up of the gradient g, the earlier one e, and the non-zeros' common parts v. */
typedef struct {
  bt_violations found;
  double gg, ge, vg, ve, vv;
} gradient_sums;

typedef struct {
  size_t parts, ends[BT_MOST_PARTS + 1]; /* the columns in runs of equal work, one for a thread */
  double *gradient, *direction, *y;      /* the last is a trial */
  float *images;                         /* by part, B direction */
  double size;                           /* the gradient times its scaled self */
  double along, kept;                    /* the direction is along v - g + kept times the last */
} search;

static inline quad load(const float *values) {
  quad loaded;
  memcpy(&loaded, values, sizeof loaded);
  return loaded;
}

static inline quad taken(const float *u, const int32_t *row) {
  return (quad){u[row[0]], u[row[1]], u[row[2]], u[row[3]]};
}

static inline double dot(const bt_coordinate *c, const float *u) {
  quad even = {0}, odd = {0};
  size_t k = 0;
  for (; k + 8 <= c->entries; k += 8) {
    even += load(c->value + k) * taken(u, c->row + k);
    odd += load(c->value + k + 4) * taken(u, c->row + k + 4);
  }
  even += odd;
  float sum = (even[0] + even[1]) + (even[2] + even[3]);
  for (; k < c->entries; k++) sum += c->value[k] * u[c->row[k]];
  return c->gain * sum;
}

/* No row is twice in a column. */
static inline void add(const bt_coordinate *c, double multiple, float *u) {
  const float factor = (float)(c->gain * multiple), *value = c->value;
  const int32_t *row = c->row, *end = row + c->entries;
  for (; end - row >= 4; row += 4, value += 4) {
    const quad sum = taken(u, row) + factor * load(value);
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) u[row[i]] = sum[i];
  }
  for (; row < end; row++, value++) u[*row] += factor * *value;
}

static inline void prefetch(const bt_sweeps *self, size_t s) {
  if (s + AHEAD >= self->count) return;
  __builtin_prefetch(self->coordinates[s + AHEAD].row);
  __builtin_prefetch(self->coordinates[s + AHEAD].value);
}

static double squares(const float *values, size_t count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum) simdlen(8)
  for (size_t i = 0; i < count; i++) sum += (double)values[i] * values[i];
  return sum;
}

/* Of all but the l1 term. */
static inline double smooth_slope(const bt_sweeps *self, size_t s) {
  const bt_coordinate *c = &self->coordinates[s];
  prefetch(self, s);
  return c->slope + c->ridge * (self->y[s] - c->start) + dot(c, self->moved);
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
    add(c, next - y, self->moved);
    changes += !(next * y > 0);
    *found = (bt_violations){bt_greater(found->largest, fabs(next - y)),
                             found->sum + fabs(next - y) * bt_greater(fabs(y), fabs(next))};
  }
  return changes;
}

static inline double lambda_of(const bt_coordinate *c) { return c->above < c->below ? c->above : c->below; }

/* Short columns are moved side by side, or each step would wait for the memory at every one. */
static void pack(const bt_sweeps *self) {
  size_t used = 0;
  for (size_t s = 0; s < self->count && self->coordinates[s].entries <= SHORT; s++) {
    bt_coordinate *c = &self->coordinates[s];
    c->row = memcpy(self->packed_rows + used, c->row, c->entries * sizeof *c->row);
    c->value = memcpy(self->packed_values + used, c->value, c->entries * sizeof *c->value);
    used += c->entries;
  }
}

static size_t work_of(const bt_coordinate *c) { return COLUMN_WORK + c->entries; }

/* Each part has an image of its own to add up, so their best number is a root of the entries a row. It does
 * not depend on the threads, whose number then does not show in a result. */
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
  float *image = memset(at->images + part * self->rows, 0, self->rows * sizeof *image);
  for (size_t s = at->ends[part]; s < at->ends[part + 1]; s++) {
    const bt_coordinate *c = &self->coordinates[s];
    prefetch(self, s);
    const double d =
        (self->y[s] == 0 ? 0 : at->kept * at->direction[s] + at->along * c->common) - at->gradient[s];
    at->direction[s] = d;
    if (d != 0) add(c, d, image);
    sums.slope += d * at->gradient[s];
    sums.curvature += c->ridge * d * d;
  }
  return sums;
}

/* Leaves B direction in the first image. */
static parabola find_direction(const bt_sweeps *self, const search *at) {
  const size_t n = self->rows;
  parabola by_part[BT_MOST_PARTS], all = {0, 0};
#pragma omp parallel for if (at->parts > 1)
  for (size_t part = 0; part < at->parts; part++) by_part[part] = part_direction(self, at, part);
  for (size_t part = 0; part < at->parts; part++) {
    all.slope += by_part[part].slope;
    all.curvature += by_part[part].curvature;
    if (part == 0) continue;
#pragma omp simd
    for (size_t i = 0; i < n; i++) at->images[i] += at->images[part * n + i];
  }
  all.curvature += squares(at->images, n);
  return all;
}

/* Makes the trial at this length, and its image, with each coordinate stopped at zero.
 * Returns whether the step is still a gain. */
static bool stop_at_zero(const bt_sweeps *self, const search *at, double length) {
  bool stopped = false;
  parabola line = {0, 0};
  for (size_t s = 0; s < self->count; s++) {
    const bt_coordinate *c = &self->coordinates[s];
    double d = at->direction[s];
    at->y[s] = self->y[s] + length * d;
    if (at->y[s] * self->y[s] < 0 && c->above + c->below > 0) {
      add(c, -at->y[s] / length, at->images);
      d = -self->y[s] / length;
      at->y[s] = 0;
      stopped = true;
    }
    line.slope += d * at->gradient[s];
    line.curvature += c->ridge * d * d;
  }
  return !stopped || line.slope + length * (line.curvature + squares(at->images, self->rows)) / 2 < 0;
}

/* Goes to the least along the direction, unless the signs that it would change make that no gain. */
static bool advance(const bt_sweeps *self, const search *at) {
  const parabola line = find_direction(self, at);
  const double length = -line.slope / line.curvature;
  if (!(length > 0 && isfinite(length) && stop_at_zero(self, at, length))) return false;
  memcpy(self->y, at->y, self->count * sizeof *self->y);
#pragma omp simd
  for (size_t i = 0; i < self->rows; i++) self->moved[i] += (float)length * at->images[i];
  return true;
}

size_t bt_sweeps_run(const bt_sweeps *self, bt_violations goal, double share, size_t most) {
  const size_t k = self->count;
  search at = {.gradient = self->by_column,
               .direction = self->by_column + k,
               .y = self->by_column + 2 * k,
               .images = self->by_row};
  memset(self->moved, 0, self->rows * sizeof *self->moved);
  bt_violations found;
  size_t done = 1, changes = sweep(self, &found);
  goal = (bt_violations){fmax(goal.largest, share * found.largest), fmax(goal.sum, share * found.sum)};
  for (; changes * SETTLED > k && done < MOST_SETTLING; done++) changes = sweep(self, &found);
  if (share > 0 && found.largest <= goal.largest && found.sum <= goal.sum) return done;
  double size = 0;
  for (size_t s = 0; s < k; s++) size += self->y[s] * self->y[s];
  size = sqrt(size);
  pack(self);
  share_out(self, &at);
  memset(at.gradient, 0, k * sizeof *at.gradient);
  memset(at.direction, 0, k * sizeof *at.direction);
  for (bool afresh = true; done < most && !bt_interrupted; done++) {
    found = turn(self, &at, afresh);
    const double blur = BLUR * sqrt(squares(self->moved, self->rows));
    if (found.largest <= goal.largest + blur && found.sum <= goal.sum + blur * size) break;
    afresh = !advance(self, &at);
    if (afresh) sweep(self, &found);
  }
  return done;
}
