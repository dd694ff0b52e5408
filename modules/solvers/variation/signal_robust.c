/* The dynamic programme of signal.c under a loss of bounded slope. A message is then flat at both ends, and a
 * new entry's knots fall anywhere in it, so they are kept in the min-max heap of Atkinson, Sack, Santoro and
 * Strothotte (1986). The flow p_j, the sum of the weighted slopes up to j, stays between the caps. */
#include <float.h>
#include <math.h>

#include "base/clamp.h"
#include "data/reduce.h"
#include "solvers/variation/signal.h"

/* A level's relative error, from the few roundings of the knots around it. */
static const double LEVEL_ROUNDING = 8 * DBL_EPSILON;

/* A point at which a function rises by `jump`, and its slope by `bend`. */
typedef struct {
  double x, jump, bend;
} knot;

/* `reach` is how far it lies below zero on the far left, and above zero on the far right. */
typedef struct {
  knot *heap; /* from 1 */
  size_t count;
  double reach[2];
} message;

typedef struct {
  double low, high;
} interval;

size_t bt_robust_scratch(size_t n) { return (2 * n + 1) * sizeof(knot) + n * sizeof(double); }

/* 1 where a knot lies left of all those under it in the heap, and -1 where right. */
static inline double way_at(size_t i) { return __builtin_clzll(i) % 2 ? 1 : -1; }

static inline bool swap_if_before(knot *heap, size_t a, size_t b, double way) {
  if (!(way * heap[a].x < way * heap[b].x)) return false;
  const knot kept = heap[a];
  heap[a] = heap[b];
  heap[b] = kept;
  return true;
}

static void push(message *m, knot own) {
  size_t i = ++m->count;
  m->heap[i] = own;
  if (i > 1 && swap_if_before(m->heap, i, i / 2, way_at(i / 2))) i /= 2;
  for (const double way = way_at(i); i > 3 && swap_if_before(m->heap, i, i / 4, way);) i /= 4;
}

static void drop(message *m, size_t i) {
  knot *heap = m->heap;
  const double way = way_at(i);
  heap[i] = heap[m->count--];
  while (2 * i <= m->count) {
    size_t best = 2 * i;
    const size_t below[] = {2 * i + 1, 4 * i, 4 * i + 1, 4 * i + 2, 4 * i + 3};
    for (size_t k = 0; k < 5 && below[k] <= m->count; k++)
      best = way * heap[below[k]].x < way * heap[best].x ? below[k] : best;
    if (!swap_if_before(heap, best, i, way) || best < 4 * i) return;
    swap_if_before(heap, best / 2, best, way);
    i = best;
  }
}

static size_t outermost(const message *m, bool right) {
  if (!right || m->count == 1) return 1;
  return m->count > 2 && m->heap[3].x > m->heap[2].x ? 3 : 2;
}

/* Cuts one end of the message off at `cap` from zero, and returns where. */
static double cut(message *m, bool right, double cap) {
  const double way = right ? -1 : 1;
  double excess = m->reach[right] - cap, slope = 0, x = 0;
  if (excess <= 0) return -way * INFINITY;
  m->reach[right] = cap;
  while (true) {
    const size_t i = outermost(m, right);
    knot *own = m->heap + i;
    const double left = excess - slope * way * (own->x - x);
    if (left <= 0) {
      x += way * excess / slope;
      push(m, (knot){x, 0, way * slope});
      return x;
    }
    x = own->x;
    excess = left - own->jump;
    slope += way * own->bend;
    if (excess <= 0 || m->count == 1) {
      *own = (knot){x, bt_greater(-excess, 0), way * slope};
      return x;
    }
    drop(m, i);
  }
}

static interval caps_at(const bt_signal *s, const bt_robust *loss, size_t j) {
  if (j + 1 == s->n) return (interval){0, 0};
  return (interval){-loss->fall * s->lambda * s->cost[j], loss->rise * s->lambda * s->cost[j]};
}

/* Towards the entry before j. */
static interval caps_before(const bt_signal *s, const bt_robust *loss, size_t j) {
  const interval caps = caps_at(s, loss, j > 0 ? j - 1 : s->n - 1);
  return (interval){-caps.high, -caps.low};
}

/* Knots that are computed are measured from the point of the data's range nearest to zero, or their rounding
 * would add up along the signal. Those of a kink are the data themselves, and stay exact. */
static double origin_of(const bt_signal *s, const bt_robust *loss) {
  if (loss->width == 0) return 0;
  const bt_reduce_range range = bt_reduce_extent(s->target, s->n);
  return bt_clamp(0, range.low, range.high);
}

/* Fills z in the order in which the entries are taken. `high` is scratch. */
static void find_levels(const bt_signal *s, bool backwards, knot *room, double *z, double *high) {
  const bt_robust *loss = s->robust;
  const double origin = origin_of(s, loss);
  message m = {room, 0, {0, 0}};
  for (size_t i = 0; i < s->n; i++) {
    const size_t j = backwards ? s->n - 1 - i : i;
    const double weight = s->weight[j], target = s->target[j] - origin;
    m.reach[0] -= weight * loss->low;
    m.reach[1] += weight * loss->high;
    if (loss->width > 0) {
      push(&m, (knot){target + loss->width * loss->low, 0, weight / loss->width});
      push(&m, (knot){target + loss->width * loss->high, 0, -weight / loss->width});
    } else if (loss->slack > 0) {
      push(&m, (knot){target - loss->slack, -weight * loss->low, 0});
      push(&m, (knot){target + loss->slack, weight * loss->high, 0});
    } else {
      push(&m, (knot){target, weight * (loss->high - loss->low), 0});
    }
    const interval caps = backwards ? caps_before(s, loss, j) : caps_at(s, loss, j);
    z[i] = cut(&m, false, -caps.low);
    high[i] = cut(&m, true, caps.high);
  }
  const size_t last = s->n - 1;
  if (isfinite(high[last])) z[last] += (high[last] - z[last]) / 2; /* as the median of an even number is */
  for (size_t i = last; i-- > 0;) z[i] = bt_clamp(z[i + 1], z[i], high[i]);
  for (size_t i = 0; i <= last; i++) z[i] += origin;
}

/* A level is known only to its rounding. The entries whose slope that leaves open are those that must take up
 * what the flows lack: any other's would leave the loss's range. */
static interval slopes_at(const bt_signal *s, const bt_robust *loss, size_t i, double z) {
  const double x = z - s->target[i], weight = s->weight[i];
  if (loss->width == 0) {
    const interval kinks = {s->target[i] - loss->slack, s->target[i] + loss->slack};
    return (interval){weight * (loss->low * (z <= kinks.low) + loss->high * (z > kinks.high)),
                      weight * (loss->low * (z < kinks.low) + loss->high * (z >= kinks.high))};
  }
  const double blur = LEVEL_ROUNDING * fabs(z);
  return (interval){weight * bt_clamp((x - blur) / loss->width, loss->low, loss->high),
                    weight * bt_clamp((x + blur) / loss->width, loss->low, loss->high)};
}

/* The flows that each entry's predecessors allow, and then one path back through them. */
static void find_flows(const bt_signal *s, const bt_robust *loss, interval *allowed, bt_signal_answer out) {
  interval flows = {0, 0};
  for (size_t j = 0; j < s->n; j++) {
    allowed[j] = flows;
    const interval slopes = slopes_at(s, loss, j, out.z[j]);
    interval caps = caps_at(s, loss, j);
    if (j + 1 < s->n && out.z[j + 1] > out.z[j]) caps.low = caps.high;
    if (j + 1 < s->n && out.z[j + 1] < out.z[j]) caps.high = caps.low;
    flows.low = bt_clamp(flows.low + slopes.low, caps.low, caps.high);
    flows.high = bt_clamp(flows.high + slopes.high, caps.low, caps.high);
  }
  double flow = 0;
  for (size_t j = s->n; j-- > 0;) {
    const double before =
        bt_clamp(flow - slopes_at(s, loss, j, out.z[j]).low, allowed[j].low, allowed[j].high);
    out.slope[j] = (flow - before) / s->weight[j];
    if (j + 1 < s->n) out.tension[j] = flow / (s->lambda * s->cost[j]);
    flow = before;
  }
}

/* Slack leaves whole stretches free, and there the levels lag behind the data. Those that are found from the
 * other end lag as much the other way, and the mean of two minimizers is one too. */
static void centre_levels(const bt_signal *s, knot *room, double *z, double *high) {
  double *reversed = (double *)(room + 2 * s->n + 1);
  find_levels(s, true, room, reversed, high);
  for (size_t i = 0; i < s->n; i++) z[i] = (z[i] + reversed[s->n - 1 - i]) / 2;
}

size_t bt_solve_robust(const bt_signal *s, void *scratch, bt_signal_answer out) {
  find_levels(s, false, scratch, out.z, out.slope);
  size_t stretches = 1;
  for (size_t i = 1; i < s->n; i++) stretches += out.z[i] != out.z[i - 1];
  if (s->robust->slack > 0) centre_levels(s, scratch, out.z, out.slope);
  find_flows(s, s->robust, scratch, out);
  return stretches;
}
