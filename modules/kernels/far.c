/* Kernel sums at many sites in the plane. The sites are halved again and again. Centers that lie at least a
 * box's length from it give a field that is smooth there: it is summed at Chebyshev nodes only, joins the
 * series that the box inherits, and is handed down. Each site then sums directly over the few centers left
 * near it. */
#include <math.h>
#include <stdlib.h>

#include "kernels/kernel.h"

enum {
  TERMS = BT_SERIES_TERMS,
  NODES = TERMS * TERMS,
  LEAF_SITES = 3 * NODES,
  LEAF_CENTERS = 48,
  DEEPEST = 60
};

typedef struct {
  double at[2];
  size_t row;
} site;

typedef struct {
  double center[2], half[2], series[TERMS][TERMS];
} box;

typedef struct {
  const bt_kernel *kernel;
  const bt_kernel_loops *loops;
  double cosine[TERMS][TERMS]; /* T_j at node k; row 1 is the nodes */
  double *out;
  bool failed;
} job;

static void enclose(const site *sites, size_t n, box *b) {
  for (int k = 0; k < 2; k++) {
    double low = sites[0].at[k], high = low;
    for (size_t i = 1; i < n; i++) {
      low = sites[i].at[k] < low ? sites[i].at[k] : low;
      high = sites[i].at[k] > high ? sites[i].at[k] : high;
    }
    b->center[k] = low / 2 + high / 2;
    b->half[k] = fmax(high - b->center[k], b->center[k] - low);
  }
}

static double within(const box *b, int k, double offset) { return b->half[k] > 0 ? offset / b->half[k] : 0; }

static bool is_far(const box *b, const bt_array *C, size_t j) {
  double x = fmax(fabs(C->data[j] - b->center[0]) - b->half[0], 0);
  double y = fmax(fabs(C->data[C->rows + j] - b->center[1]) - b->half[1], 0),
         length = 2 * fmax(b->half[0], b->half[1]);
  return x * x + y * y > length * length;
}

/* Copies the far or the near centers to `room`: two columns of coordinates, then the coefficients. The far
 * ones are taken from the box's center, where nodes can be placed exactly. */
static bt_array pick(const box *b, const bt_array *C, const double *c, bool far, double *room) {
  size_t count = 0;
  for (size_t j = 0; j < C->rows; j++) count += is_far(b, C, j) == far;
  for (size_t j = 0, at = 0; j < C->rows; j++)
    if (is_far(b, C, j) == far) {
      for (size_t k = 0; k < 2; k++) room[k * count + at] = bt_column(C, k)[j] - (far ? b->center[k] : 0);
      room[2 * count + at++] = c[j];
    }
  return (bt_array){count, 2, true, room};
}

/* The discrete cosine transform along the second index, transposed. */
static void transform(const job *job, double from[TERMS][TERMS], double to[TERMS][TERMS]) {
  for (int j = 0; j < TERMS; j++)
    for (int i = 0; i < TERMS; i++) {
      double sum = 0;
      for (int k = 0; k < TERMS; k++) sum += job->cosine[j][k] * from[i][k];
      to[j][i] = sum * (j ? 2.0 : 1.0) / TERMS;
    }
}

static void fit_series(const job *job, const box *parent, const bt_array *far, box *b) {
  double values[TERMS][TERMS], halfway[TERMS][TERMS], u[NODES], v[NODES];
  for (int i = 0; i < TERMS; i++)
    for (int j = 0; j < TERMS; j++) {
      const double node[2] = {b->half[0] * job->cosine[1][i], b->half[1] * job->cosine[1][j]};
      values[i][j] = job->loops->sum(job->kernel, far, bt_column(far, 2), node, 1);
      u[i * TERMS + j] = parent ? within(parent, 0, b->center[0] - parent->center[0] + node[0]) : 0;
      v[i * TERMS + j] = parent ? within(parent, 1, b->center[1] - parent->center[1] + node[1]) : 0;
    }
  if (parent) job->loops->add_series(parent->series, u, v, NODES, (double *)values);
  transform(job, values, halfway);
  transform(job, halfway, b->series);
}

static void finish(const job *job, const box *b, const site *sites, size_t n, const bt_array *near) {
  for (size_t first = 0; first < n && !bt_interrupted; first += NODES) {
    size_t count = bt_min(NODES, n - first);
    double u[NODES], v[NODES], values[NODES];
    for (size_t i = 0; i < count; i++) {
      const double *at = sites[first + i].at;
      u[i] = within(b, 0, at[0] - b->center[0]);
      v[i] = within(b, 1, at[1] - b->center[1]);
      values[i] = job->loops->sum(job->kernel, near, bt_column(near, 2), at, 1);
    }
    job->loops->add_series(b->series, u, v, count, values);
    for (size_t i = 0; i < count; i++) job->out[sites[first + i].row] = values[i];
  }
}

/* Moves the sites below the middle of the box's longer side to the front, and counts them. */
static size_t halve(const box *b, site *sites, size_t n) {
  int axis = b->half[1] > b->half[0];
  size_t below = 0;
  for (size_t i = 0; i < n; i++) {
    site moved = sites[i];
    sites[i] = sites[below];
    sites[below] = moved;
    below += moved.at[axis] < b->center[axis];
  }
  return below;
}

// NOLINTNEXTLINE(misc-no-recursion)
static void descend(job *job, const box *parent, site *sites, size_t n, const bt_array *C, const double *c,
                    int depth) {
  double *room = malloc((3 * C->rows + 1) * sizeof *room);
  if (!room) {
#pragma omp atomic write
    job->failed = true;
    return;
  }
  box b;
  enclose(sites, n, &b);
  const bt_array far = pick(&b, C, c, true, room);
  fit_series(job, parent, &far, &b);
  const bt_array near = pick(&b, C, c, false, room);
  size_t below = n > LEAF_SITES && near.rows > LEAF_CENTERS && depth < DEEPEST && !bt_interrupted
                     ? halve(&b, sites, n)
                     : 0;
  if (below == 0 || below == n) {
    finish(job, &b, sites, n, &near);
  } else {
#pragma omp task shared(b, near)
    descend(job, &b, sites, below, &near, bt_column(&near, 2), depth + 1);
#pragma omp task shared(b, near)
    descend(job, &b, sites + below, n - below, &near, bt_column(&near, 2), depth + 1);
#pragma omp taskwait
  }
  free(room);
}

bt_status bt_kernel_far_sum(const bt_kernel *kernel, const bt_array *X, const bt_array *C, const double *c,
                            double *out) {
  job job = {.kernel = kernel, .loops = BT_SIMD(bt_kernel_loop), .out = out};
  site *sites = malloc((X->rows + 1) * sizeof *sites);
  if (!sites) return BT_NO_MEMORY;
  for (size_t i = 0; i < X->rows; i++) sites[i] = (site){{X->data[i], X->data[X->rows + i]}, i};
  for (int j = 0; j < TERMS; j++)
    for (int k = 0; k < TERMS; k++) job.cosine[j][k] = (double)cosl(M_PIl * j * (k + 0.5L) / TERMS);
  if (X->rows > 0) {
#pragma omp parallel
#pragma omp single
    descend(&job, NULL, sites, X->rows, C, c, 0);
  }
  free(sites);
  return job.failed ? BT_NO_MEMORY : bt_poll();
}
