#include "losses/steps.h"

#include <float.h>

#include "base/clamp.h"
#include "base/lanes.h"

enum { THREADED = 30000 };

static void primal(const void *context, size_t offset, size_t count, double *line) {
  const bt_primal_step *step = context;
  const double *inverse = step->inverse + offset, *curvature = step->curvature + offset;
  const double *side = step->side + offset, relaxation = step->relaxation;
  double *x = step->x + offset;
#pragma omp simd
  for (size_t i = 0; i < count; i++) {
    double d = inverse[i] * (line[i] + curvature[i] * x[i] - side[i]);
    line[i] = x[i] - 2 * d;
    x[i] -= relaxation * d;
  }
}

BT_INLINE double pushed(bt_dual_step step, size_t i) {
  return step.y[i] + step.rho * (step.Ax[i] - step.b[i]);
}

BT_INLINE void relax(bt_dual_step step, size_t i, double next) {
  step.y[i] = next + (step.relaxation - 1) * (next - step.y[i]);
}

static void box(const bt_box *given, const bt_dual_step *dual) {
  const bt_box g = *given;
  const bt_dual_step step = *dual;
#pragma omp parallel for simd if (parallel : g.n > THREADED)
  for (size_t i = 0; i < g.n; i++) {
    double s = (pushed(step, i) - step.rho * g.shift) * g.scale[i] / (g.scale[i] + step.rho * g.q);
    relax(step, i, bt_clamp(s, g.scale[i] * g.low, g.scale[i] * g.high));
  }
}

/* The slope is 2 scale - room, where room times the mean is 2 scale count. */
static void counts(size_t n, const double *scale, const double *count, const double *centre,
                   const bt_dual_step *dual) {
  const bt_dual_step step = *dual;
#pragma omp parallel for simd if (parallel : n > THREADED)
  for (size_t i = 0; i < n; i++) {
    double s = pushed(step, i) + step.rho * centre[i] - 2 * scale[i];
    double product = 2 * step.rho * scale[i] * count[i], larger = (fabs(s) + sqrt(s * s + 4 * product)) / 2;
    relax(step, i, 2 * scale[i] - (s > 0 ? product / larger : larger));
  }
}

/* A root in single precision and one Newton step are twice as quick, and err only inwards, by 1e-14. */
BT_INLINE double shrinkage(double squares, double bound) {
  const double square = bt_lesser(squares * (1 / (bound * bound)), FLT_MAX), guess = 1 / sqrtf((float)square);
  return square > 1 ? guess * (1.5 - 0.5 * square * guess * guess) : 1;
}

static void cones(const bt_cones *g, const bt_dual_step *dual) {
  const bt_dual_step step = *dual;
#pragma omp parallel for if (g->count > THREADED)
  for (size_t c = 0; c < g->count; c++) {
    size_t first = (size_t)g->starts[c], end = (size_t)g->starts[c + 1];
    double squares = 0;
    for (size_t i = first; i < end; i++) squares += pushed(step, i) * pushed(step, i);
    double share = shrinkage(squares, g->bound);
    for (size_t i = first; i < end; i++) relax(step, i, share * pushed(step, i));
  }
}

BT_INLINE void step_pixel(bt_dual_step step, size_t i, double below, double beside, double bound) {
  double p = step.y[2 * i] + below, q = step.y[2 * i + 1] + beside, share = shrinkage(p * p + q * q, bound);
  relax(step, 2 * i, share * p);
  relax(step, 2 * i + 1, share * q);
}

static void step_column(bt_variation g, bt_dual_step step, size_t j) {
  const double *x = step.Ax + j * g.rows, *next = j + 1 < g.cols ? x + g.rows : x;
  const double down = step.rho * g.down, across = step.rho * g.across;
  const size_t last = g.rows - 1;
  step.y += 2 * j * g.rows;
#pragma omp simd
  for (size_t i = 0; i < last; i++)
    step_pixel(step, i, down * (x[i + 1] - x[i]), across * (next[i] - x[i]), g.bound);
  step_pixel(step, last, 0, across * (next[last] - x[last]), g.bound);
}

/* The duals of the rows across the far edges stay zero. */
static void pull_column(bt_variation g, const double *duals, size_t j, double *pull) {
  const double *y = duals + 2 * j * g.rows, *before = j > 0 ? y - 2 * g.rows : y, present = j > 0;
  pull += j * g.rows;
  pull[0] = g.across * (present * before[1] - y[1]) - g.down * y[0];
#pragma omp simd
  for (size_t i = 1; i < g.rows; i++)
    pull[i] = g.across * (present * before[2 * i + 1] - y[2 * i + 1]) + g.down * (y[2 * i - 2] - y[2 * i]);
}

/* A strip's first column waits for the strip before it. */
static void variation(const bt_variation *g, const bt_dual_step *step, double *pull) {
  enum { STRIP = 32 };
#pragma omp parallel if (g->rows * g->cols > THREADED)
  {
#pragma omp for
    for (size_t first = 0; first < g->cols; first += STRIP)
      for (size_t j = first; j < first + STRIP && j < g->cols; j++) {
        step_column(*g, *step, j);
        if (j > first) pull_column(*g, step->y, j, pull);
      }
#pragma omp for nowait
    for (size_t first = 0; first < g->cols; first += STRIP) pull_column(*g, step->y, first, pull);
  }
}

const bt_step_loops BT_SIMD_NAME(bt_steps) = {primal, box, counts, cones, variation};
