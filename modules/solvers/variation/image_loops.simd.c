/* A step is   u' = prox(u - tau D'y),   y' = project(y + sigma D (2 u' - u)),   y = (p, q).
 * A column's y' needs the next column's u', so both are done in one pass with the dual a column behind.
 * Memory is slower than the arithmetic, so a pass takes several steps at once. */
#include "solvers/variation/image_loops.h"

#include <float.h>

#include "base/clamp.h"
#include "base/lanes.h"
#include "base/sizes.h"

/* A pass takes up to DEPTH steps, on tiles of at least TILE columns: over twice as many, so that seams stay
 * apart. Tall images take fewer, since a column for each step must fit in the cache. */
enum { THREADED_PIXELS = 30000, TILE = 64, DEPTH = 12, CACHED_PIXELS = 6000 };

static bool threaded(const bt_saddle *s) { return s->rows * s->cols > THREADED_PIXELS; }

BT_INLINE const double *column(bt_plane plane, size_t j) { return plane.data + j * plane.stride; }

BT_INLINE double blend(double next, double old, double anchor, double pull) {
  return (1 - pull) * (next + (next - old)) + pull * anchor;
}

/* What a sweep works on. */
typedef struct {
  const bt_saddle *problem;
  const bt_step *step;
  const bt_point *from, *to;
  size_t first, count; /* the numbers of its steps */
} pass;

BT_INLINE double *ahead_of(const bt_saddle *s, size_t j) { return s->ahead + j * bt_ahead_stride(s->rows); }

/* The anchor's share in the result of a sweep's k-th step. */
BT_INLINE double pull_of(const pass *job, size_t k) { return 1 / (double)(job->first + k + 2); }

/* Steps column j of u, and leaves its extrapolation in `ahead`, with the last pixel repeated. */
BT_INLINE void primal_as(const pass *job, size_t j, size_t k, bool absolute, bool anchored) {
  const bt_saddle *s = job->problem;
  const size_t m = s->rows, at = j * m;
  const double tau = job->step->tau, pull = pull_of(job, k);
  const double down = tau * s->down, across = tau * s->across, reach = tau * s->fidelity;
  const double delta = s->delta, low = s->low, high = s->high;
  const double *u = job->from->u + at, *p = job->from->p + at, *q = job->from->q + at, *above = p - 1,
               *left = q - m;
  const double *weight = column(s->weight, j), *target = column(s->target, j);
  const double *anchor = anchored ? job->step->anchor->u + at : u;
  double *out = job->to->u + at, *ahead = ahead_of(s, j);
#pragma omp simd
  for (size_t i = 0; i < m; i++) {
    const double old = u[i], r = old + down * (p[i] - above[i]) + across * (q[i] - left[i]) - target[i];
    const double t = reach * weight[i], taken = absolute && delta > 0 ? r * t / (t + delta) : r;
    const double next =
        bt_clamp(target[i] + (absolute ? r - bt_clamp(taken, -t, t) : r / (1 + 2 * t)), low, high);
    ahead[i] = next + (next - old);
    out[i] = anchored ? blend(next, old, anchor[i], pull) : next;
  }
  ahead[m] = ahead[m - 1];
}

BT_INLINE void dual_as(const pass *job, size_t j, size_t k, bool isotropic, bool anchored) {
  const bt_saddle *s = job->problem;
  const size_t m = s->rows, at = j * m;
  const double down = job->step->sigma * s->down, across = job->step->sigma * s->across,
               pull = pull_of(job, k);
  const double *p = job->from->p + at, *q = job->from->q + at;
  const double *cost_p = column(s->cost_down, j), *cost_q = column(s->cost_across, j);
  const double *anchor_p = anchored ? job->step->anchor->p + at : p;
  const double *anchor_q = anchored ? job->step->anchor->q + at : q;
  const double *here = ahead_of(s, j), *right = ahead_of(s, bt_min(j + 1, s->cols - 1));
  double *out_p = job->to->p + at, *out_q = job->to->q + at;
#pragma omp simd
  for (size_t i = 0; i < m; i++) {
    const double old_p = p[i], old_q = q[i];
    double a = old_p + down * (here[i + 1] - here[i]), b = old_q + across * (right[i] - here[i]);
    if (isotropic) {
      /* A root in single precision and one Newton step are twice as quick, and err only inwards, by 1e-14. */
      const double square = a * a + b * b, guess = 1 / sqrtf((float)square);
      const double shrink = square > 1 ? guess * (1.5 - 0.5 * square * guess * guess) : 1;
      a *= shrink;
      b *= shrink;
    } else {
      a = bt_clamp(a, -cost_p[i], cost_p[i]);
      b = bt_clamp(b, -cost_q[i], cost_q[i]);
    }
    out_p[i] = anchored ? blend(a, old_p, anchor_p[i], pull) : a;
    out_q[i] = anchored ? blend(b, old_q, anchor_q[i], pull) : b;
  }
}

/* Calls a loop with its last two arguments as constants, so that each case is compiled without branches. */
#define SPECIALIZE(loop, first, second, ...)                                                                 \
  ((first) ? ((second) ? loop(__VA_ARGS__, true, true) : loop(__VA_ARGS__, true, false))                     \
           : ((second) ? loop(__VA_ARGS__, false, true) : loop(__VA_ARGS__, false, false)))

static void primal(const pass *job, size_t j, size_t k) {
  SPECIALIZE(primal_as, job->problem->absolute, job->step->anchor, job, j, k);
}

static void dual(const pass *job, size_t j, size_t k) {
  SPECIALIZE(dual_as, job->problem->isotropic, job->step->anchor, job, j, k);
}

/* Does what it can of the steps on the columns from `first` up to `end`, without their neighbours: each step
 * reaches one column less far on either side. It follows a column behind the step before, while that is
 * cached. */
static void tile(const pass *job, size_t first, size_t end) {
  const bool leftmost = first == 0, rightmost = end == job->problem->cols;
  for (size_t front = first; front < end + job->count; front++)
    for (size_t k = 0; k < job->count && k <= front; k++) {
      const size_t j = front - k, low = leftmost ? 0 : first + k, high = rightmost ? end : end - k;
      if (j >= low && j < high) primal(job, j, k);
      if (j > low && (j < high || (rightmost && j == end))) dual(job, j - 1, k);
    }
}

/* Does the rest, around the column where a tile starts. */
static void seam(const pass *job, size_t at) {
  for (size_t k = 0; k < job->count; k++) {
    for (size_t j = at - k; j < at + k; j++) primal(job, j, k);
    for (size_t j = at - k - 1; j < at + k; j++) dual(job, j, k);
  }
}

static void sweep(const bt_saddle *s, const bt_step *step, size_t count, const bt_point *from,
                  const bt_point *to) {
  const size_t tiles = threaded(s) && s->cols > TILE ? s->cols / TILE : 1;
  const size_t depth = bt_min(1 + CACHED_PIXELS / s->rows, DEPTH);
  for (size_t done = 0; done < count && !bt_interrupted; done += depth) {
    const pass job = {s, step, from, to, step->number + done, bt_min(depth, count - done)};
#pragma omp parallel if (tiles > 1)
    {
#pragma omp for schedule(dynamic)
      for (size_t t = 0; t < tiles; t++) tile(&job, s->cols * t / tiles, s->cols * (t + 1) / tiles);
#pragma omp for schedule(dynamic) nowait
      for (size_t t = 1; t < tiles; t++) seam(&job, s->cols * t / tiles);
    }
  }
}

static void add_columns(const bt_saddle *s, size_t count, double *totals) {
  for (size_t k = 0; k < count; k++) totals[k] = 0;
  for (size_t j = 0; j < s->cols; j++)
    for (size_t k = 0; k < count; k++) totals[k] += s->sums[BT_IMAGE_SUMS * j + k];
}

BT_INLINE void weigh_as(const bt_saddle *s, const bt_point *x, size_t j, double *slopes, bool absolute,
                        bool isotropic) {
  const size_t m = s->rows, at = j * m;
  const double *u = x->u + at, *p = x->p + at, *q = x->q + at, *above = p - 1, *left = q - m;
  const double *right = j + 1 < s->cols ? u + m : u, *weight = column(s->weight, j),
               *target = column(s->target, j);
  const double *cost_p = column(s->cost_down, j), *cost_q = column(s->cost_across, j);
  const double down = s->down, across = s->across, fidelity = s->fidelity, origin = s->origin;
  const double steepest = absolute ? 1 : DBL_MAX, rounding = 8 * DBL_EPSILON;
  const double delta = s->delta, stiffness = absolute ? 1 / (delta + DBL_MIN) : 2, low = s->low,
               high = s->high;
  double objective = 0, slack = 0, leak = 0, imbalance = 0, forces = 0, *slope = slopes + at;
  memcpy(slope, u + 1, (m - 1) * sizeof *u); /* until overwritten, it holds the pixel below */
  slope[m - 1] = u[m - 1];
#pragma omp simd reduction(+ : objective, slack, leak, imbalance, forces)
  for (size_t i = 0; i < m; i++) {
    const double a = down * (slope[i] - u[i]), b = across * (right[i] - u[i]), r = u[i] - target[i];
    const double norm = isotropic ? sqrt(a * a + b * b) : cost_p[i] * fabs(a) + cost_q[i] * fabs(b);
    const double whole = down * (p[i] - above[i]) + across * (q[i] - left[i]), w = fidelity * weight[i];
    /* At a bound, what exceeds the loss's own slope is the bound's to bear. */
    const double own = bt_clamp(stiffness * r, -steepest, steepest);
    const double force = bt_clamp(whole, u[i] <= low ? w * own : -DBL_MAX, u[i] >= high ? w * own : DBL_MAX);
    const double bound = w > 0 ? steepest : 0, y = bt_clamp(force / (w + DBL_MIN), -bound, bound);
    const double noise =
        rounding * (down * (fabs(p[i]) + fabs(above[i])) + across * (fabs(q[i]) + fabs(left[i])));
    const double excess = bt_greater(fabs(force - w * y), noise) - noise;
    const double loss = absolute ? own * (r - delta * own / 2) : r * r;
    objective += norm + w * loss;
    slack += norm - a * p[i] - b * q[i] +
             w * (absolute ? loss - y * (r - delta * y / 2) : (r - y / 2) * (r - y / 2));
    leak += fabs(origin + u[i]) * excess;
    imbalance += excess * excess;
    forces += whole * whole;
    slope[i] = y;
  }
  memcpy(s->sums + BT_IMAGE_SUMS * j, (double[]){objective, slack, leak, imbalance, forces},
         sizeof(bt_balance));
}

static bt_balance weigh(const bt_saddle *s, const bt_point *x, double *slope) {
#pragma omp parallel for if (threaded(s))
  for (size_t j = 0; j < s->cols; j++) SPECIALIZE(weigh_as, s->absolute, s->isotropic, s, x, j, slope);
  double sum[BT_IMAGE_SUMS];
  add_columns(s, BT_IMAGE_SUMS, sum);
  return (bt_balance){sum[0], sum[1], sum[2], sum[3], sum[4]};
}

static void distance(const bt_saddle *s, const bt_point *a, const bt_point *b, double squares[2]) {
#pragma omp parallel for if (threaded(s))
  for (size_t j = 0; j < s->cols; j++) {
    double images = 0, tensions = 0;
#pragma omp simd reduction(+ : images, tensions)
    for (size_t i = j * s->rows; i < (j + 1) * s->rows; i++) {
      const double u = a->u[i] - b->u[i], p = a->p[i] - b->p[i], q = a->q[i] - b->q[i];
      images += u * u;
      tensions += p * p + q * q;
    }
    s->sums[BT_IMAGE_SUMS * j] = images;
    s->sums[BT_IMAGE_SUMS * j + 1] = tensions;
  }
  add_columns(s, 2, squares);
}

const bt_image_loops BT_SIMD_NAME(bt_image_passes) = {sweep, weigh, distance};
