/* Johnson, "A dynamic programming algorithm for the fused lasso and L0-segmentation", finds where the signal
 * jumps; the levels then follow from the data of each stretch. With the objective halved, the flow
 *
 *     p_j = sum_{i <= j} weight_i (z_i - target_i)
 *
 * stays within cap_j = lambda cost_j / 2, and equals cap_j times the sign of a jump after j. */
#include "solvers/variation/signal.h"

#include <float.h>
#include <math.h>

#include "base/clamp.h"

/* An entry that holds data. */
typedef struct {
  size_t at;
  double value;     /* its target, less the origin */
  double cap;       /* the least from here to the next node */
  double low, high; /* its level is the next node's, clamped to these */
  double flow;      /* where a jump follows, that jump's flow; else 0 */
} node;

/* A point at which a piecewise linear function's slope grows by `bend`. */
typedef struct {
  double x, bend;
} knot;

/* The nodes before `end`, back to the stretch before. Their level is the last one's value plus `shift`. */
typedef struct {
  size_t end;
  double weight, shift;
} stretch;

size_t bt_signal_scratch(size_t n) { return n * (sizeof(node) + 2 * sizeof(knot)); }

/* Lists the nodes, and returns their number. The origin is the point of the data's range nearest to zero, so
 * that subtracting it costs no value any digits. */
static size_t gather(const bt_signal *s, node *nodes) {
  size_t count = 0;
  double least = INFINITY, most = -INFINITY, total = 0;
  for (size_t i = 0; i < s->n; i++) {
    if (s->weight[i] > 0) {
      nodes[count++] = (node){.at = i, .value = s->target[i], .cap = INFINITY};
      least = bt_lesser(least, s->target[i]);
      most = bt_greater(most, s->target[i]);
      total += s->weight[i];
    }
    if (count > 0 && i + 1 < s->n)
      nodes[count - 1].cap = bt_lesser(nodes[count - 1].cap, s->lambda / 2 * s->cost[i]);
  }
  /* No flow reaches the ceiling; a higher cap would only push knots far out, where they lose digits. */
  const double origin = bt_clamp(0, least, most), ceiling = total * (most - least);
  for (size_t k = 0; k < count; k++) {
    nodes[k].value -= origin;
    nodes[k].cap = k + 1 < count ? bt_lesser(nodes[k].cap, ceiling) : 0;
  }
  return count;
}

/* The knots from *end to `last`, in steps of `side`, are those of an increasing function that starts out flat
 * at -side * before. Adds the node's line to it, and returns the point where the sum is -side * cap, with the
 * slope there. The knots outside that point are dropped. */
static inline knot cut(knot **end, const knot *last, int side, double before, const node *at, double weight) {
  double x = at->value, height = -side * before, slope = weight;
  for (; side * (last - *end) >= 0; *end += side) {
    const double next = height + slope * ((*end)->x - x);
    if (side * next > -at->cap) break;
    x = (*end)->x;
    height = next;
    slope = bt_greater(slope + side * (*end)->bend, weight);
  }
  return (knot){x + (-side * at->cap - height) / slope, side * slope};
}

/* The knots are those of the derivative of the least cost of the nodes so far, given the next one's level. */
static void find_jumps(const bt_signal *s, node *nodes, size_t count, knot *knots) {
  knot *left = knots + count, *right = left - 1;
  for (size_t k = 0; k < count; k++) {
    const double before = k > 0 ? nodes[k - 1].cap : 0, weight = s->weight[nodes[k].at];
    const knot low = cut(&left, right, 1, before, nodes + k, weight);
    const knot high = cut(&right, left, -1, before, nodes + k, weight);
    *--left = low;
    *++right = (knot){bt_greater(high.x, low.x), high.bend};
    nodes[k].low = left->x;
    nodes[k].high = right->x;
  }
  double level = nodes[count - 1].low;
  for (size_t k = count - 1; k-- > 0;) {
    nodes[k].flow = level > nodes[k].high ? nodes[k].cap : level < nodes[k].low ? -nodes[k].cap : 0;
    level = bt_clamp(level, nodes[k].low, nodes[k].high);
  }
}

/* The stretch that starts at a node. */
static stretch measure(const bt_signal *s, const node *nodes, size_t first, size_t count) {
  size_t last = first;
  while (last + 1 < count && nodes[last].flow == 0) last++;
  double weight = 0, excess = 0;
  for (size_t k = first; k <= last; k++) {
    weight += s->weight[nodes[k].at];
    excess += s->weight[nodes[k].at] * (nodes[k].value - nodes[last].value);
  }
  return (stretch){last + 1, weight,
                   (excess + (nodes[last].flow - (first ? nodes[first - 1].flow : 0))) / weight};
}

/* Lists the stretches, and returns their number. A jump that is only rounding is closed. */
static size_t find_levels(const bt_signal *s, const node *nodes, size_t count, stretch *stretches) {
  size_t found = 0;
  for (size_t first = 0; first < count; first = stretches[found++].end) {
    stretch next = measure(s, nodes, first, count);
    for (; found > 0; found--) {
      const stretch *before = stretches + found - 1;
      const node *edge = nodes + before->end - 1;
      const double apart = nodes[next.end - 1].value - edge->value, jump = apart + next.shift - before->shift;
      const double size = fabs(apart) + fabs(next.shift) + fabs(before->shift) + fabs(edge->value);
      if ((edge->flow > 0 ? jump : -jump) > 4 * DBL_EPSILON * size) break;
      next.weight += before->weight;
      next.shift -= jump * before->weight / next.weight;
    }
    stretches[found] = next;
  }
  return found;
}

/* Gives the differences from one node to the next their flow, and the missing entries between their values.
 */
static void bridge(const bt_signal *s, size_t from, size_t to, double flow, double *z, double *tension) {
  double least = INFINITY, cheapest = 0, passed = 0;
  for (size_t j = from; j < to; j++) {
    tension[j] = bt_clamp(flow / (s->lambda / 2 * s->cost[j]), -1, 1);
    least = bt_lesser(least, s->cost[j]);
  }
  least *= 1 + 4 * DBL_EPSILON;
  for (size_t j = from; j < to; j++) cheapest += s->cost[j] <= least;
  for (size_t j = from; j + 1 < to; j++) {
    passed += s->cost[j] <= least;
    z[j + 1] = passed == cheapest ? z[to] : z[from] + (z[to] - z[from]) * (passed / cheapest);
  }
}

size_t bt_solve_signal(const bt_signal *s, void *scratch, double *z, double *slope, double *tension) {
  node *nodes = scratch;
  void *rest = nodes + s->n; /* the knots, and then the stretches */
  const size_t count = gather(s, nodes);
  find_jumps(s, nodes, count, rest);
  const size_t found = find_levels(s, nodes, count, rest);

  for (size_t i = 0; i < s->n; i++) slope[i] = 0;
  double flow = 0;
  size_t k = 0;
  for (const stretch *run = rest; k < count; run++) {
    const node *last = nodes + run->end - 1;
    for (; k < run->end; k++) {
      const size_t i = nodes[k].at;
      z[i] = s->target[last->at] + run->shift;
      if (k > 0) bridge(s, nodes[k - 1].at, i, flow, z, tension);
      const double sum = flow + s->weight[i] * (last->value - nodes[k].value + run->shift);
      const double next = k + 1 == run->end ? last->flow : bt_clamp(sum, -nodes[k].cap, nodes[k].cap);
      slope[i] = 2 * (next - flow) / s->weight[i];
      flow = next;
    }
  }
  for (size_t i = nodes[0].at; i-- > 0; tension[i] = 0) z[i] = z[i + 1];
  for (size_t i = nodes[count - 1].at; i + 1 < s->n; tension[i++] = 0) z[i + 1] = z[i];
  return found;
}
