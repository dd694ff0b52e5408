/* The step T of Chambolle and Pock, "A first-order primal-dual algorithm for convex problems with
 * applications to imaging", accelerated as in Lu and Yang, "Restarted Halpern PDHG for linear programming":
 *
 *     x_{k+1} = ((k + 1) (2 T(x_k) - x_k) + x_0) / (k + 2).
 *
 * That needs no strong convexity, so it serves with missing pixels and an absolute loss too. Each restart
 * takes a new x_0, and balances the primal and dual steps by how far the two sides have moved. */
#include "solvers/variation/image.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "base/clamp.h"
#include "solvers/variation/image_loops.h"

enum { PLANES = 13, LINE = BT_CACHE_LINE, MOST_STEPS = 50000, FEWEST_REPAIRS = 200 };

/* A restart comes once T's step has shrunk to ENOUGH of its first length, or to SOME and grows again, or
 * after OVERDUE of all the steps so far. It moves log tau by EASE of the way to its balance. */
static const double ENOUGH = 0.2, SOME = 0.8, OVERDUE = 0.2, EASE = 0.3;

/* Shares of the tolerance: where a repair is worth trying, and where to stop so that rounding cannot undo it.
 */
static const double NEARLY = 0.7, SAFELY = 0.98;

/* An iteration under way. `trial` is T(x): unlike x, its tensions are within their bounds. */
typedef struct {
  bt_saddle problem;
  bt_point x, anchor, trial;
  double tau;
  double bias; /* tau is drawn to this multiple of its balance; 0 keeps it fixed */
  double first_motion, last_motion;
  size_t steps, since_restart; /* the latter is 0 when the next step starts from `trial` */
} run;

static size_t whole_lines(size_t count) { return (count + LINE - 1) / LINE * LINE; }

/* An odd number of cache lines, so that a pixel's planes do not compete for one set of the cache. */
static size_t plane_size(const bt_image *image) {
  return (whole_lines(image->rows) + whole_lines(image->rows * image->cols)) | LINE;
}

static size_t ahead_size(const bt_image *image) { return bt_ahead_stride(image->rows) * image->cols; }

size_t bt_image_scratch(const bt_image *image) {
  return (2 * LINE + PLANES * plane_size(image) + ahead_size(image) + BT_IMAGE_SUMS * image->cols) *
         sizeof(double);
}

/* Takes a plane from the scratch, with its column of zeros before it. */
static double *take_plane(const bt_image *image, double **scratch) {
  const size_t guard = whole_lines(image->rows);
  double *plane = (double *)memset(*scratch, 0, guard * sizeof(double)) + guard;
  *scratch += plane_size(image);
  return plane;
}

static bt_point take_point(const bt_image *image, double **scratch) {
  bt_point point = {.u = take_plane(image, scratch)};
  point.p = take_plane(image, scratch);
  point.q = take_plane(image, scratch);
  return point;
}

/* The ranges of the targets and weights that are present. */
typedef struct {
  double least, most, lightest, heaviest;
  bool complete;
} survey;

static survey survey_data(const bt_image *image) {
  survey data = {INFINITY, -INFINITY, INFINITY, 0, true};
  for (size_t i = 0; i < image->rows * image->cols; i++) {
    const double w = image->weight[i], target = image->target[i];
    if (w > 0)
      data = (survey){bt_lesser(data.least, target), bt_greater(data.most, target),
                      bt_lesser(data.lightest, w), bt_greater(data.heaviest, w), data.complete};
    else
      data.complete = false;
  }
  return data;
}

/* The origin is the point of the data's range nearest to zero: subtracting it costs no target any digits. */
static bt_saddle lay_out(const bt_image *image, const survey *data, double **scratch) {
  const size_t m = image->rows, n = m * image->cols, stride = image->cost ? m : 0;
  const double origin = bt_clamp(0, data->least, data->most);
  double *target = take_plane(image, scratch), *down = take_plane(image, scratch),
         *across = take_plane(image, scratch);
  for (size_t i = 0; i < n; i++) target[i] = image->weight[i] > 0 ? image->target[i] - origin : 0;
  for (size_t i = 0; i < (image->cost ? n : m); i++) {
    down[i] = image->cost ? image->cost[2 * i] : 1;
    across[i] = image->cost ? image->cost[2 * i + 1] : 1;
  }
  double *ahead = *scratch;
  *scratch += whole_lines(ahead_size(image) + BT_IMAGE_SUMS * image->cols);
  return (bt_saddle){
      .rows = m,
      .cols = image->cols,
      .absolute = image->absolute,
      .isotropic = image->isotropic,
      .weight = {image->weight, data->complete && data->lightest == data->heaviest ? 0 : m},
      .target = {target, m},
      .cost_down = {down, stride},
      .cost_across = {across, stride},
      .down = m > 1 ? image->down : 0,
      .across = image->cols > 1 ? image->across : 0,
      .fidelity = image->fidelity,
      .origin = origin,
      .delta = image->delta,
      .low = image->low - origin,
      .high = image->high - origin,
      .ahead = ahead,
      .sums = ahead + ahead_size(image),
  };
}

/* A bound on the norm of D, and so on 1 / sqrt(tau sigma). */
static double stiffness(const bt_saddle *s) { return 2 * hypot(s->down, s->across); }

static bt_step plain_step(const run *r) {
  return (bt_step){.tau = r->tau, .sigma = 1 / (r->tau * stiffness(&r->problem) * stiffness(&r->problem))};
}

/* Sets to = T(from), and returns the length of that step, which is zero only at the optimum. */
static double probe(const run *r, const bt_point *from, const bt_point *to) {
  const bt_step step = plain_step(r);
  double squares[2];
  BT_SIMD(bt_image_passes)->sweep(&r->problem, &step, 1, from, to);
  BT_SIMD(bt_image_passes)->distance(&r->problem, from, to, squares);
  return sqrt(squares[0] / step.tau + squares[1] / step.sigma);
}

static void rebalance(run *r) {
  double squares[2];
  BT_SIMD(bt_image_passes)->distance(&r->problem, &r->anchor, &r->trial, squares);
  const double change = r->bias * sqrt(squares[0] / squares[1]) / (stiffness(&r->problem) * r->tau);
  if (change > 0) r->tau *= pow(bt_clamp(change, 1e-2, 1e2), EASE);
}

/* Takes a batch of steps, and leaves a new trial. Batches grow, to balance the cost of looking against that
 * of stopping late. */
static void advance(run *r) {
  if (r->since_restart == 0) {
    const bt_point spare = r->anchor;
    r->anchor = r->trial;
    r->trial = spare;
    r->first_motion = r->last_motion = probe(r, &r->anchor, &r->x);
    r->since_restart = 1;
  }
  const size_t count = 8 + (size_t)(1.5 * sqrt((double)r->steps));
  bt_step step = plain_step(r);
  step.anchor = &r->anchor;
  step.number = r->since_restart;
  BT_SIMD(bt_image_passes)->sweep(&r->problem, &step, count, &r->x, &r->x);
  r->since_restart += count;
  r->steps += count;
  const double motion = probe(r, &r->x, &r->trial);
  const bool stalled = motion < SOME * r->first_motion && motion > r->last_motion;
  r->last_motion = motion;
  if (motion <= ENOUGH * r->first_motion || stalled ||
      (double)r->since_restart >= OVERDUE * (double)r->steps) {
    if (r->bias > 0) rebalance(r);
    r->since_restart = 0;
  }
}

static bool certified(const bt_balance *b, double tolerance) {
  return b->slack + b->leak <= tolerance * b->objective && b->imbalance <= tolerance * tolerance * b->forces;
}

/* The last thing to settle is the force on pixels whose loss cannot take it up. The same iteration on zero
 * targets has every balanced set of tensions for a solution, and soon finds one nearby. The trial gets it,
 * and keeps its image, for which `spare` has room meanwhile. */
static bool repair(run *r, const survey *data, double tolerance, double *spare, bt_image_answer *answer) {
  const bt_saddle *s = &r->problem;
  const size_t bytes = s->rows * s->cols * sizeof *spare;
  run mend = {.problem = *s, .x = r->x, .anchor = r->anchor, .trial = r->trial, .tau = 1 / stiffness(s)};
  mend.problem.target = (bt_plane){spare - s->rows, 0};
  mend.problem.absolute = true;
  mend.problem.delta = 0;
  mend.problem.low = -INFINITY;
  mend.problem.high = INFINITY;
  if (!s->absolute) mend.problem.fidelity = 8 * stiffness(s) / data->lightest; /* a square takes any force */
  memcpy(spare, r->trial.u, bytes);
  memset(mend.trial.u, 0, bytes);
  bool done = false, hopeful = true;
  while (hopeful && !done && mend.steps < FEWEST_REPAIRS + r->steps && !bt_interrupted) {
    advance(&mend);
    const bt_point joined = {spare, mend.trial.p, mend.trial.q};
    const bt_balance b = BT_SIMD(bt_image_passes)->weigh(s, &joined, answer->slope);
    done = certified(&b, tolerance);
    hopeful = b.slack < tolerance * b.objective;
  }
  memcpy(mend.trial.u, spare, bytes);
  r->trial = mend.trial;
  r->anchor = mend.anchor;
  r->since_restart = 0;
  answer->steps += mend.steps;
  return done;
}

static bool iterate(run *r, const survey *data, double tolerance, double *spare, bt_image_answer *answer) {
  for (size_t next_repair = 0; r->steps + answer->steps < MOST_STEPS && !bt_interrupted;) {
    advance(r);
    const bt_balance b = BT_SIMD(bt_image_passes)->weigh(&r->problem, &r->trial, answer->slope);
    if (certified(&b, tolerance)) return true;
    if (!isfinite(b.objective)) return false;
    if (b.slack > NEARLY * tolerance * b.objective || r->steps < next_repair) continue;
    if (repair(r, data, tolerance, spare, answer)) return true;
    next_repair = r->steps + r->steps / 4;
    r->bias = bt_lesser(2 * r->bias, 16); /* longer primal steps leave less imbalance */
  }
  return false;
}

bt_status bt_solve_image(const bt_image *image, double tolerance, void *scratch, bt_image_answer *answer) {
  const size_t n = image->rows * image->cols;
  const survey data = survey_data(image);
  double *room = (double *)scratch + (LINE - (uintptr_t)scratch / sizeof(double) % LINE);
  run r = {.problem = lay_out(image, &data, &room)};
  const bt_saddle *s = &r.problem;
  r.x = take_point(image, &room);
  r.anchor = take_point(image, &room);
  r.trial = take_point(image, &room);
  for (size_t i = 0; i < n; i++) {
    r.trial.u[i] = answer->z[i] - s->origin;
    r.trial.p[i] = answer->tension[2 * i];
    r.trial.q[i] = answer->tension[2 * i + 1];
  }
  /* Where a square holds every pixel, the image settles before the tensions do. */
  r.bias = data.complete && !image->absolute ? 0.4 : 1;
  r.tau = 0.3 * r.bias * bt_image_roughness(image) / stiffness(s);

  answer->steps = 0;
  const bool done = iterate(&r, &data, SAFELY * tolerance, take_plane(image, &room), answer);
  answer->steps += r.steps;
  for (size_t i = 0; i < n; i++) {
    const bool on_target = image->weight[i] > 0 && r.trial.u[i] == s->target.data[i];
    const double u = r.trial.u[i], z = on_target ? image->target[i] : s->origin + u;
    answer->z[i] = u <= s->low ? image->low : u >= s->high ? image->high : z;
    answer->tension[2 * i] = r.trial.p[i];
    answer->tension[2 * i + 1] = r.trial.q[i];
  }
  return bt_interrupted ? BT_INTERRUPTED : done ? BT_OK : BT_NO_CONVERGENCE;
}
