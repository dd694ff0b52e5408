/* The taut string of Davies and Kovac, "Local extremes, runs, strings and multiresolution". A stretch grows
 * while some level keeps all its flows within their caps, and then jumps where the level was last narrowed.
 * What lies beyond that jump is read again: twice on noise, but without limit on a smooth slope, where this
 * gives up.
 *
 * What follows a jump depends on nothing before it. So parts start anywhere, side by side, and the true
 * string is followed into each only until the two share a jump. */
#include <math.h>
#include <string.h>

#include "base/clamp.h"
#include "solvers/variation/signal.h"

/* The entries in a part: many more than it takes two strings to meet. */
enum { PART = 1 << 16, MOST_PARTS = 8 };

/* At so many readings an entry, the dynamic programme of signal.c is as quick. */
enum { MOST_READINGS = 12 };

/* Where a stretch starts, the sign of the jump before it, and the entries read so far. */
typedef struct {
  size_t first;
  int sign;
  size_t read;
} place;

/* The place after the next stretch; or `end` and no sign, if the entries before that show no jump. */
static place follow(const bt_signal *s, place at, size_t end) {
  const double *weight = s->weight, *target = s->target, *cost = s->cost;
  const double half = s->lambda / 2, base = target[at.first];
  double excess = at.sign != 0 ? -at.sign * half * cost[at.first - 1] : 0, mass = 0;
  double low = -INFINITY, high = INFINITY;
  size_t low_end = at.first, high_end = at.first;
  for (size_t i = at.first; i < end; i++) {
    excess += weight[i] * (target[i] - base);
    mass += weight[i];
    const double share = 1 / mass, cap = i + 1 < s->n ? half * cost[i] : 0;
    const double least = (excess - cap) * share, most = (excess + cap) * share;
    if (least > high) return (place){high_end + 1, 1, at.read + i - at.first};
    if (most < low) return (place){low_end + 1, -1, at.read + i - at.first};
    low_end = least >= low ? i : low_end;
    high_end = most <= high ? i : high_end;
    low = bt_greater(least, low);
    high = bt_lesser(most, high);
  }
  return (place){end, 0, at.read + end - at.first};
}

/* The jumps of a string that starts with the part, as far as the part shows them. False if that is slow. */
static bool guess_part(const bt_signal *s, size_t first, size_t end, int8_t *jumps, place *last) {
  memset(jumps + first, 0, end - first);
  *last = (place){first, 0, 0};
  while (last->read <= MOST_READINGS * (last->first - first) + (end - first)) {
    const place next = follow(s, *last, end);
    if (next.sign == 0) return true;
    jumps[next.first - 1] = (int8_t)next.sign;
    *last = next;
  }
  return false;
}

/* Mends the guesses from the first part on. One thread does this, so it may read only half as much. */
static bool join_parts(const bt_signal *s, const place *lasts, size_t length, int8_t *jumps) {
  place at = {lasts[0].first, lasts[0].sign, 0};
  while (2 * at.read <= MOST_READINGS * at.first + 2 * s->n) {
    const place next = follow(s, at, s->n);
    const size_t edge = next.first - 1;
    const bool shared = jumps[edge] == next.sign;
    memset(jumps + at.first, 0, edge - at.first);
    jumps[edge] = (int8_t)next.sign;
    if (next.sign == 0) return true;
    at = shared ? lasts[edge / length] : next;
    at.read = next.read;
  }
  return false;
}

bool bt_find_string(const bt_signal *s, int8_t *jumps) {
  const size_t parts = bt_min(s->n / PART + 1, MOST_PARTS), length = (s->n + parts - 1) / parts;
  place lasts[MOST_PARTS] = {0};
  bool quick = true;
#pragma omp parallel for reduction(&& : quick) if (parts > 1)
  for (size_t k = 0; k < parts; k++)
    quick = quick && guess_part(s, k * length, bt_min((k + 1) * length, s->n), jumps, lasts + k);
  return quick && join_parts(s, lasts, length, jumps);
}
