/* A signal with missing entries is solved without them: a gap costs what its cheapest difference does. */
#include <float.h>
#include <math.h>

#include "base/clamp.h"
#include "solvers/variation/signal.h"

bt_signal bt_close_gaps(const bt_signal *s, double *room) {
  double *weight = room, *target = room + s->n, *cost = room + 2 * s->n;
  size_t count = 0;
  for (size_t i = 0; i < s->n; i++) {
    if (s->weight[i] > 0) {
      weight[count] = s->weight[i];
      target[count] = s->target[i];
      cost[count++] = INFINITY;
    }
    if (count > 0 && i + 1 < s->n) cost[count - 1] = bt_lesser(cost[count - 1], s->cost[i]);
  }
  return (bt_signal){count, weight, target, cost, s->lambda, s->robust};
}

/* Gives the differences from one datum to the next their tension, and the entries between their values. */
static void bridge(const bt_signal *s, size_t from, size_t to, double least, double tension,
                   bt_signal_answer out) {
  const double about = least * (1 + 4 * DBL_EPSILON);
  double cheapest = 0, passed = 0;
  for (size_t j = from; j < to; j++) {
    out.tension[j] = tension * (least / s->cost[j]);
    cheapest += s->cost[j] <= about;
  }
  for (size_t j = from; j + 1 < to; j++) {
    passed += s->cost[j] <= about;
    out.z[j + 1] =
        passed == cheapest ? out.z[to] : out.z[from] + (out.z[to] - out.z[from]) * (passed / cheapest);
    out.slope[j + 1] = 0;
  }
}

void bt_open_gaps(const bt_signal *s, const bt_signal *closed, bt_signal_answer found, bt_signal_answer out) {
  size_t before = 0;
  for (size_t i = 0, k = 0; i < s->n; i++) {
    if (k == 0 || k == closed->n) { /* flat beyond the data */
      out.z[i] = found.z[k > 0 ? k - 1 : 0];
      out.slope[i] = 0;
      if (i > 0) out.tension[i - 1] = 0;
    }
    if (!(s->weight[i] > 0)) continue;
    out.z[i] = found.z[k];
    out.slope[i] = found.slope[k];
    if (k > 0) bridge(s, before, i, closed->cost[k - 1], found.tension[k - 1], out);
    before = i;
    k++;
  }
}
