/* Where signal_string.c gives up, Johnson's "A dynamic programming algorithm for the fused lasso and
 * L0-segmentation" finds where the signal jumps, in linear time. The levels then follow from the data of each
 * stretch. With the objective halved, the flow
 *
 *     p_j = sum_{i <= j} weight_i (z_i - target_i)
 *
 * stays within cap_j = lambda cost_j / 2, and equals cap_j times the sign of a jump after j. The programme
 * runs from both ends at once, and meets in the middle. */
#include "solvers/variation/signal.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/clamp.h"
#include "data/reduce.h"

enum { THREADED = 20000 };

/* A signal with no entry missing. */
typedef struct {
  bt_signal s;
  double origin; /* the point of the data's range nearest to zero: subtracting it costs no value any digits */
  double
      ceiling; /* which no flow reaches; a higher cap would only push knots far out, where they lose digits */
} chain;

static inline double cap_of(const chain *c, size_t j) {
  return bt_lesser(c->s.lambda / 2 * c->s.cost[j], c->ceiling);
}

/* A point at which a piecewise linear function's slope grows by `bend`. */
typedef struct {
  double x, bend;
} knot;

/* The derivative of the least cost of some entries, given the next one's level. It rises from -cap to cap. */
typedef struct {
  knot *left, *right;
  double cap;
} message;

/* The entries before `end`, back to the stretch before. Their level is the last one's target plus `shift`,
 * and `flow` is that of the jump after them. */
typedef struct {
  size_t end;
  double weight, shift, flow;
} stretch;

typedef struct {
  double value, weight, cap;
} entry;

size_t bt_signal_scratch(size_t n) { return n * (sizeof(stretch) + sizeof(int8_t)); }

/* The knots from *end to `last`, in steps of `side`, are those of an increasing function that starts out flat
 * at -side * before. Adds the entry's line to it, and returns the point where the sum is -side * cap, with
 * the slope there. The knots outside that point are dropped. */
static inline knot cut(knot **end, const knot *last, int side, double before, entry at) {
  double x = at.value, height = -side * before, slope = at.weight;
  for (; side * (last - *end) >= 0; *end += side) {
    const double next = height + slope * ((*end)->x - x);
    if (side * next > -at.cap) break;
    x = (*end)->x;
    height = next;
    slope = bt_greater(slope + side * (*end)->bend, at.weight);
  }
  return (knot){x + (-side * at.cap - height) / slope, side * slope};
}

/* Passes `count` entries from one end, with room for twice as many knots. Each one's level is the next one's,
 * clamped to its `low` and `high`. */
static message sweep(const chain *c, bool forward, size_t count, knot *room, double *low, double *high) {
  message m = {room + count, room + count - 1, 0};
  for (size_t k = 0; k < count; k++) {
    const size_t i = forward ? k : c->s.n - 1 - k;
    const entry at = {c->s.target[i] - c->origin, c->s.weight[i], cap_of(c, forward ? i : i - 1)};
    const knot least = cut(&m.left, m.right, 1, m.cap, at);
    const knot most = cut(&m.right, m.left, -1, m.cap, at);
    low[i] = least.x;
    high[i] = bt_greater(most.x, least.x);
    *--m.left = least;
    *++m.right = (knot){high[i], most.bend};
    m.cap = at.cap;
  }
  return m;
}

/* The level of the entry between two messages. */
static double meet(const chain *c, size_t i, message a, message b) {
  double x = c->s.target[i] - c->origin, height = -a.cap - b.cap, slope = c->s.weight[i];
  while (a.left <= a.right || b.left <= b.right) {
    const bool first = b.left > b.right || (a.left <= a.right && a.left->x < b.left->x);
    const knot *own = first ? a.left++ : b.left++;
    const double next = height + slope * (own->x - x);
    if (next > 0) break;
    x = own->x;
    height = next;
    slope = bt_greater(slope + own->bend, c->s.weight[i]);
  }
  return x - height / slope;
}

/* Fills `jumps` with the sign of each difference. `low` and `high` are scratch. */
static void find_jumps(const chain *c, knot *room, double *low, double *high, int8_t *jumps) {
  const size_t n = c->s.n, middle = n / 2, counts[2] = {middle, n - 1 - middle};
  message sides[2];
#pragma omp parallel for if (n > THREADED)
  for (size_t side = 0; side < 2; side++)
    sides[side] = sweep(c, side == 0, counts[side], room + side * 2 * middle, low, high);
  const double centre = meet(c, middle, sides[0], sides[1]);
#pragma omp parallel for if (n > THREADED)
  for (size_t side = 0; side < 2; side++) {
    double level = centre;
    for (size_t k = 1; k <= counts[side]; k++) {
      const size_t i = side == 0 ? middle - k : middle + k;
      const int above = (level > high[i]) - (level < low[i]);
      jumps[i - side] = (int8_t)(side == 0 ? above : -above);
      level = bt_clamp(level, low[i], high[i]);
    }
  }
}

/* The first jump from `at` on, or `end`. Flat stretches are passed a word at a time. */
static size_t next_jump(const int8_t *jumps, size_t at, size_t end) {
  static const int8_t flat[sizeof(uint64_t)] = {0};
  while (at + sizeof flat <= end && memcmp(jumps + at, flat, sizeof flat) == 0) at += sizeof flat;
  while (at < end && jumps[at] == 0) at++;
  return at;
}

/* The stretch that starts at an entry, into which `inflow` flows. */
static stretch measure(const chain *c, const int8_t *jumps, size_t first, double inflow) {
  const bt_signal *s = &c->s;
  const size_t last = next_jump(jumps, first, s->n - 1);
  double weight = 0, excess = 0;
#pragma omp simd reduction(+ : weight, excess)
  for (size_t i = first; i <= last; i++) {
    weight += s->weight[i];
    excess += s->weight[i] * (s->target[i] - s->target[first]);
  }
  const double flow = last + 1 < s->n ? jumps[last] * cap_of(c, last) : 0;
  const double shift = (excess + (flow - inflow)) / weight + (s->target[first] - s->target[last]);
  return (stretch){last + 1, weight, shift, flow};
}

/* Lists the stretches, and returns their number. A jump that is only rounding is closed. */
static size_t find_levels(const chain *c, const int8_t *jumps, stretch *stretches) {
  const double *target = c->s.target;
  size_t found = 0;
  for (size_t first = 0; first < c->s.n; first = stretches[found++].end) {
    stretch next = measure(c, jumps, first, found > 0 ? stretches[found - 1].flow : 0);
    for (; found > 0; found--) {
      const stretch *before = stretches + found - 1;
      const double edge = target[before->end - 1], apart = target[next.end - 1] - edge;
      const double jump = apart + next.shift - before->shift;
      const double size = fabs(apart) + fabs(next.shift) + fabs(before->shift) + fabs(edge - c->origin);
      if ((before->flow > 0 ? jump : -jump) > 4 * DBL_EPSILON * size) break;
      next.weight += before->weight;
      next.shift -= jump * before->weight / next.weight;
    }
    stretches[found] = next;
  }
  return found;
}

static void fill_stretch(const chain *c, const stretch *run, size_t first, double flow,
                         bt_signal_answer out) {
  const bt_signal *s = &c->s;
  const size_t last = run->end - 1;
  const double base = s->target[last], shift = run->shift, half = s->lambda / 2;
  double sum = flow;
  for (size_t i = first; i < last; i++) {
    sum += s->weight[i] * (base - s->target[i] + shift);
    const double cap = half * s->cost[i], next = bt_clamp(sum, -cap, cap);
    out.z[i] = base + shift;
    out.slope[i] = 2 * (next - flow) / s->weight[i];
    out.tension[i] = next / cap;
    flow = next;
  }
  out.z[last] = base + shift;
  out.slope[last] = 2 * (run->flow - flow) / s->weight[last];
  if (last + 1 < s->n) out.tension[last] = bt_clamp(run->flow / (half * s->cost[last]), -1, 1);
}

size_t bt_solve_signal(const bt_signal *s, void *scratch, bt_signal_answer out) {
  const bt_reduce_range range = bt_reduce_extent(s->target, s->n);
  chain c = {*s, bt_clamp(0, range.low, range.high), INFINITY};
  int8_t *jumps = (int8_t *)scratch + s->n * sizeof(stretch);
  if (!bt_find_string(s, jumps)) {
    c.ceiling = bt_reduce_sum(s->weight, s->n) * (range.high - range.low);
    find_jumps(&c, scratch, out.z, out.slope, jumps);
  }
  const stretch *runs = scratch; /* in the place of the knots */
  const size_t found = find_levels(&c, jumps, scratch);
#pragma omp parallel for if (s->n > THREADED)
  for (size_t k = 0; k < found; k++)
    fill_stretch(&c, runs + k, k > 0 ? runs[k - 1].end : 0, k > 0 ? runs[k - 1].flow : 0, out);
  return found;
}
