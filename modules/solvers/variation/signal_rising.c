/* Pools adjacent violators: Ayer, Brunk, Ewing, Reid and Silverman (1955). A pool's level is the weighted
 * mean of its targets, and the duals are the running sums of its forces.
 *
 * Pooling entry by entry spends its time on branches that noise makes unforeseeable. So blocks are pooled
 * first. The answer's pools end on the convex minorant of the running sums of the data, which lies below that
 * of the blocks: only where the sums dip below the latter can a pool end. */
#include "base/clamp.h"
#include "solvers/variation/signal.h"

/* Entries in a block, and those that are worth threads. */
enum { BLOCK = 32, THREADED = 50000 };

/* The entries before `end`, back to the pool before. */
typedef struct {
  size_t end;
  double level, mass;
} pool;

size_t bt_rising_scratch(size_t n) { return (n + n / BLOCK + 1) * sizeof(pool); }

/* Adds a pool after `count` others, and returns how many there are then. */
static inline size_t push(pool *pools, size_t count, pool own) {
  for (; count > 0 && pools[count - 1].level >= own.level; count--) {
    const pool *before = pools + count - 1;
    own.mass += before->mass;
    own.level += before->mass / own.mass * (before->level - own.level);
  }
  pools[count] = own;
  return count + 1;
}

static inline pool pooled(const bt_signal *s, size_t first, size_t end) {
  const double base = s->target[first];
  double excess = 0, mass = 0;
#pragma omp simd reduction(+ : excess, mass)
  for (size_t i = first; i < end; i++) {
    excess += s->weight[i] * (s->target[i] - base);
    mass += s->weight[i];
  }
  return (pool){end, base + excess / mass, mass};
}

static size_t pool_blocks(const bt_signal *s, pool *blocks) {
  const size_t total = (s->n + BLOCK - 1) / BLOCK;
#pragma omp parallel for if (s->n > THREADED)
  for (size_t k = 0; k < total; k++) blocks[k] = pooled(s, k * BLOCK, bt_min((k + 1) * BLOCK, s->n));
  size_t count = 0;
  for (size_t k = 0; k < total; k++) count = push(blocks, count, blocks[k]);
  return count;
}

static size_t pool_entries(const bt_signal *s, const pool *blocks, pool *pools) {
  size_t count = 0;
  for (size_t i = 0, first = 0; i < s->n; blocks++)
    for (double above = 0; i < blocks->end; i++) {
      above += s->weight[i] * (s->target[i] - blocks->level);
      if (above > 0 && i + 1 < blocks->end) continue;
      count = push(pools, count,
                   first == i ? (pool){i + 1, s->target[i], s->weight[i]} : pooled(s, first, i + 1));
      first = i + 1;
    }
  return count;
}

static void fill_pool(const bt_signal *s, size_t first, pool own, bt_signal_answer out) {
  double rest = 0, flow = 0; /* `rest` is what rounding the level leaves of the forces */
#pragma omp simd reduction(+ : rest)
  for (size_t i = first; i < own.end; i++) rest += s->weight[i] * (own.level - s->target[i]);
  rest /= own.mass;
  for (size_t i = first; i < own.end; i++) {
    out.z[i] = own.level;
    out.slope[i] = 2 * (own.level - s->target[i] - rest);
    flow += s->weight[i] * out.slope[i];
    if (i + 1 < s->n) out.tension[i] = i + 1 < own.end ? bt_lesser(flow, 0) / (s->lambda * s->cost[i]) : 0;
  }
}

size_t bt_solve_rising(const bt_signal *s, void *scratch, bt_signal_answer out) {
  pool *pools = scratch, *blocks = pools + s->n;
  pool_blocks(s, blocks);
  const size_t count = pool_entries(s, blocks, pools);
#pragma omp parallel for schedule(guided) if (s->n > THREADED)
  for (size_t k = 0; k < count; k++) fill_pool(s, k > 0 ? pools[k - 1].end : 0, pools[k], out);
  return count;
}
