/* Carries out a planned kernel sum: moments go up the tree, are translated into fields, and those come down
 * to the sites, which add their near centers directly. */
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "kernels/fast.h"
#include "linalg/dense.h"

enum { BATCH = 96, MOST_PARTS = 16, SCRATCH = 3 * BATCH * BT_MAX_TERMS };

/* c and the sums are in the order of the plan's points. */
typedef struct {
  const bt_fast_sum *plan;
  const bt_cube *cubes;
  bool gradient;
  double *c, *moments, *fields, *scratch;
  bt_array sums;
} job;

static double *own_scratch(const job *job) { return job->scratch + (size_t)omp_get_thread_num() * SCRATCH; }

/* A series is a matrix: each row is one product of polynomials along all axes but the last. */
static size_t head_of(const bt_series *s, int t) {
  const size_t first = s->d > 1 ? s->degree[t][0] : 0, second = s->d > 2 ? s->degree[t][1] : 0;
  return second * (2 * (size_t)s->order + 1 - second) / 2 + first;
}

static size_t heads_in(const bt_series *s) {
  return (size_t)(s->d == 1 ? 1 : s->d == 2 ? s->order : s->order * (s->order + 1) / 2);
}

/* The polynomials at some points, differentiated along the axis `slope` if there is one: `heads` gets the
 * products, times c if that is given, and `tails` the last axis. Both are n rows high. */
static void polynomials(const bt_series *s, const bt_cube *cube, const bt_point *points, size_t n,
                        const double *c, int slope, double *heads, double *tails) {
  double T[2][BT_MAX_ORDER * BATCH], x[BATCH], one[BATCH];
  for (int k = 0; k < s->d; k++) {
    double *table = k + 1 == s->d ? tails : T[k];
    for (size_t i = 0; i < n; i++) {
      x[i] = (points[i].at[k] - cube->center[k]) / cube->half;
      table[i] = k != slope;
      table[n + i] = k == slope ? 1 : x[i]; /* T_j' is j U_(j-1), which has the same recurrence */
    }
    for (size_t j = 2; j < (size_t)s->order; j++)
#pragma omp simd
      for (size_t i = 0; i < n; i++)
        table[j * n + i] = 2 * x[i] * table[(j - 1) * n + i] - table[(j - 2) * n + i];
    for (size_t j = 1; k == slope && j < (size_t)s->order; j++)
      for (size_t i = 0; i < n; i++) table[j * n + i] *= (double)j / cube->half;
  }
  for (int second = 0; second < (s->d > 2 ? s->order : 1); second++) {
    for (size_t i = 0; i < n; i++) one[i] = (c ? c[i] : 1) * (s->d > 2 ? T[1][(size_t)second * n + i] : 1);
    if (s->d == 1) memcpy(heads, one, n * sizeof *one);
    for (int first = 0; s->d > 1 && first + second < s->order; first++, heads += n)
#pragma omp simd
      for (size_t i = 0; i < n; i++) heads[i] = one[i] * T[0][(size_t)first * n + i];
  }
}

static void gather_moments(const job *job, size_t index) {
  const bt_series *s = &job->plan->series;
  const bt_cube *cube = job->cubes + index;
  const size_t terms = (size_t)s->terms, heads = heads_in(s), order = (size_t)s->order;
  double *moments = job->moments + index * terms, *work = own_scratch(job);
  for (size_t i = cube->child; i < cube->child + cube->children; i++)
    if (job->cubes[i].count[BT_CENTERS])
      bt_series_shift(s, job->cubes[i].corner, false, job->moments + i * terms, moments);
  for (size_t done = 0; !cube->children && done < cube->count[BT_CENTERS]; done += BATCH) {
    const size_t n = bt_min(BATCH, cube->count[BT_CENTERS] - done), first = cube->first[BT_CENTERS] + done;
    bt_array H = {n, heads, true, work}, T = {n, order, true, work + n * heads},
             M = {heads, order, true, T.data + n * order};
    polynomials(s, cube, job->plan->points[BT_CENTERS] + first, n, job->c + first, -1, H.data, T.data);
    bt_product(&H, true, &T, false, &M);
    for (int t = 0; t < s->terms; t++) moments[t] += bt_column(&M, s->degree[t][s->d - 1])[head_of(s, t)];
  }
}

static void hand_down(const job *job, size_t index) {
  const bt_series *s = &job->plan->series;
  const bt_cube *cube = job->cubes + index;
  const size_t terms = (size_t)s->terms, heads = heads_in(s), order = (size_t)s->order;
  const double *field = job->fields + index * terms;
  for (size_t i = cube->child; i < cube->child + cube->children; i++)
    if (job->cubes[i].count[BT_SITES])
      bt_series_shift(s, job->cubes[i].corner, true, field, job->fields + i * terms);
  if (cube->children) return;
  bt_array F = {heads, order, true, memset(own_scratch(job), 0, heads * order * sizeof(double))};
  for (int t = 0; t < s->terms; t++) bt_column(&F, s->degree[t][s->d - 1])[head_of(s, t)] = field[t];
  for (size_t done = 0; done < cube->count[BT_SITES]; done += BATCH)
    for (size_t k = 0; k < job->sums.cols; k++) {
      const size_t n = bt_min(BATCH, cube->count[BT_SITES] - done), first = cube->first[BT_SITES] + done;
      bt_array H = {n, heads, true, F.data + heads * order}, T = {n, order, true, H.data + n * heads},
               V = {n, order, true, T.data + n * order};
      polynomials(s, cube, job->plan->points[BT_SITES] + first, n, NULL, job->gradient ? (int)k : -1, H.data,
                  T.data);
      bt_product(&H, false, &F, false, &V);
      double *out = bt_column(&job->sums, k) + first;
      for (size_t j = order; j-- > 0;)
#pragma omp simd
        for (size_t i = 0; i < n; i++) out[i] += V.data[j * n + i] * T.data[j * n + i];
    }
}

/* These pairs share a translation. */
static void translate(const job *job, const bt_pair *pairs, size_t count) {
  const bt_series *s = &job->plan->series;
  const bt_translation *by = (const bt_translation *)job->plan->translations.items + pairs->translation;
  const size_t n = by->U.rows, terms = (size_t)s->terms;
  bt_array X = {n, count, true, own_scratch(job)}, Y = {by->U.cols, count, true, X.data + n * count};
  for (size_t j = 0; j < count; j++) {
    const double *moments = job->moments + pairs[j].source * terms;
    const int16_t *image = s->image[pairs[j].symmetry];
    const float *sign = s->sign[pairs[j].symmetry];
    for (size_t t = 0; t < n; t++) X.data[j * n + t] = sign[t] * moments[image[t]];
  }
  bt_product(&by->V, true, &X, false, &Y);
  bt_product(&by->U, false, &Y, false, &X);
  for (size_t j = 0; j < count; j++) {
    double *field = job->fields + pairs[j].target * terms;
    const int16_t *image = s->image[pairs[j].symmetry];
    const float *sign = s->sign[pairs[j].symmetry];
    for (size_t t = 0; t < n; t++) field[image[t]] += sign[t] * X.data[j * n + t];
  }
}

static void far_field(const job *job) {
  const bt_fast_sum *plan = job->plan;
  const bt_pair *pairs = plan->far.items, *end = pairs + plan->far.count;
#pragma omp parallel
  {
    for (size_t level = plan->levels; level-- > 1;)
#pragma omp for schedule(dynamic, 8)
      for (size_t i = plan->level_start[level]; i < plan->level_start[level + 1]; i++) gather_moments(job, i);
#pragma omp single
    for (const bt_pair *first = pairs, *last = pairs; first < end; first = last) {
      while (last < end && last->target / BT_CUBES_TOGETHER == first->target / BT_CUBES_TOGETHER) last++;
#pragma omp task firstprivate(first, last)
      for (const bt_pair *from = first, *to = first; from < last && !bt_interrupted; from = to) {
        while (to < last && to < from + BATCH && to->translation == from->translation) to++;
        translate(job, from, (size_t)(to - from));
      }
    }
    for (size_t level = 1; level < plan->levels; level++)
#pragma omp for schedule(dynamic, 8)
      for (size_t i = plan->level_start[level]; i < plan->level_start[level + 1]; i++) hand_down(job, i);
  }
}

/* The centers with these indices act on a cube's sites, and with `mutual` are acted on in turn. */
static void meet(const job *job, const bt_cube *cube, const size_t *indices, size_t n, bool mutual,
                 double *sums) {
  const bt_kernel_loops *loops = BT_SIMD(bt_kernel_loop);
  const bt_fast_sum *plan = job->plan;
  _Alignas(64) double at[3 * BT_KERNEL_CHUNK], c[BT_KERNEL_CHUNK], back[BT_KERNEL_CHUNK] = {0};
  const bt_array C = {n, (size_t)plan->series.d, true, at};
  for (size_t j = 0; j < n; j++) {
    for (size_t k = 0; k < C.cols; k++) at[k * n + j] = plan->points[BT_CENTERS][indices[j]].at[k];
    c[j] = job->c[indices[j]];
  }
  for (size_t i = cube->first[BT_SITES]; i < cube->first[BT_SITES] + cube->count[BT_SITES]; i++) {
    const double *site = plan->points[BT_SITES][i].at;
    double slopes[3] = {0};
    if (job->gradient)
      loops->gradient(&plan->kernel, &C, c, site, 1, slopes);
    else
      slopes[0] = mutual ? loops->exchange(&plan->kernel, &C, c, site, job->c[i], back)
                         : loops->sum(&plan->kernel, &C, c, site, 1);
    for (size_t k = 0; k < job->sums.cols; k++) sums[k * job->sums.rows + i] += slopes[k];
  }
  for (size_t j = 0; mutual && j < n; j++) sums[indices[j]] += back[j];
}

static void near_pairs(const job *job, const bt_pair *pair, const bt_pair *end, double *sums) {
  size_t indices[BT_KERNEL_CHUNK], held = 0;
  for (; pair < end && !bt_interrupted; pair++) {
    const bt_cube *target = job->cubes + pair->target, *source = job->cubes + pair->source;
    const bool mutual = job->plan->symmetric && target != source;
    const bool last = pair + 1 == end || pair[1].target != pair->target ||
                      (job->plan->symmetric && (!mutual || pair[1].source == pair->target));
    for (size_t j = 0, count = source->count[BT_CENTERS]; j < count; j++) {
      indices[held++] = source->first[BT_CENTERS] + j;
      if (held < BT_KERNEL_CHUNK && !(last && j + 1 == count)) continue;
      meet(job, target, indices, held, mutual, sums);
      held = 0;
    }
  }
}

/* Pairs overlap at their ends, so each thread adds into sums of its own, over an equal share of the work. */
static void near_field(const job *job, size_t parts) {
  const bt_pair *pairs = job->plan->near.items;
  const size_t count = job->plan->near.count, size = bt_count(&job->sums);
  size_t ends[MOST_PARTS + 1] = {0};
  double total = 0, done = 0;
  for (size_t pass = 0; pass < 2; pass++)
    for (size_t i = 0; i < count; i++) {
      const size_t sites = job->cubes[pairs[i].target].count[BT_SITES];
      *(pass ? &done : &total) += (double)(sites + 4) * (double)job->cubes[pairs[i].source].count[BT_CENTERS];
      for (size_t k = pass ? bt_min((size_t)(done / total * (double)parts) + 1, parts) : parts + 1;
           k <= parts; k++)
        ends[k] = i + 1;
    }
#pragma omp parallel for
  for (size_t k = 0; k < parts; k++)
    near_pairs(job, pairs + ends[k], pairs + ends[k + 1], job->sums.data + k * size);
  for (size_t k = 1; k < parts; k++)
    for (size_t i = 0; i < size; i++) job->sums.data[i] += job->sums.data[k * size + i];
}

bt_status bt_fast_sum_apply(const bt_fast_sum *plan, const double *c, bool gradient, bt_array *out) {
  job job = {.plan = plan, .cubes = plan->cubes.items, .gradient = gradient, .sums = *out};
  const size_t centers = job.cubes->count[BT_CENTERS], threads = (size_t)omp_get_max_threads();
  const size_t series = plan->far.count ? plan->cubes.count * (size_t)plan->series.terms : 0,
               parts = bt_min(threads, MOST_PARTS);
  const size_t size = centers + 2 * series + parts * bt_count(out) + threads * SCRATCH;
  job.c = calloc(size, sizeof(double));
  if (!job.c) return BT_NO_MEMORY;
  bt_advise_large(job.c, size * sizeof(double));
  job.moments = job.c + centers;
  job.fields = job.moments + series;
  job.sums.data = job.fields + series;
  job.scratch = job.sums.data + parts * bt_count(out);
  for (size_t i = 0; i < centers; i++) job.c[i] = c[plan->points[BT_CENTERS][i].row];
  if (plan->near.count) near_field(&job, parts);
  if (plan->far.count) far_field(&job);
  for (size_t k = 0; k < out->cols; k++)
    for (size_t i = 0; i < out->rows; i++)
      bt_column(out, k)[plan->points[BT_SITES][i].row] = bt_column(&job.sums, k)[i];
  free(job.c);
  return bt_poll();
}
