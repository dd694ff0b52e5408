/* Pools adjacent violators: Ayer, Brunk, Ewing, Reid and Silverman (1955). A pool's level is the weighted
 * mean of its targets, and the duals are the running sums of its forces. */
#include <math.h>

#include "solvers/variation/signal.h"

size_t bt_solve_rising(const bt_signal *s, size_t *ends, double *z, double *slope, double *tension) {
  double *level = z, *mass = slope; /* by pool, until they are spread out from the last one back */
  size_t pools = 0;
  for (size_t i = 0; i < s->n; i++) {
    if (s->weight[i] == 0) continue;
    double own = s->target[i], weight = s->weight[i];
    for (; pools > 0 && level[pools - 1] >= own; pools--) {
      weight += mass[pools - 1];
      own += mass[pools - 1] / weight * (level[pools - 1] - own);
    }
    level[pools] = own;
    mass[pools] = weight;
    ends[pools++] = i + 1;
  }
  ends[pools - 1] = s->n;
  for (size_t pool = pools; pool-- > 0;) {
    const size_t first = pool > 0 ? ends[pool - 1] : 0;
    const double own = level[pool], weight = mass[pool];
    double rest = 0, flow = 0; /* `rest` is what rounding the level leaves of the forces */
    for (size_t i = first; i < ends[pool]; i++) rest += s->weight[i] * (own - s->target[i]);
    for (size_t i = first; i < ends[pool]; i++) {
      z[i] = own;
      slope[i] = 2 * (own - s->target[i] - rest / weight);
      flow += s->weight[i] * slope[i];
      if (i + 1 < s->n) tension[i] = i + 1 < ends[pool] ? fmin(flow, 0) : 0;
    }
  }
  return pools;
}
