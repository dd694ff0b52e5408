/* Optimality of a box is x = q y + u - v with u s = v t = 0. Under a power the bounds move: high = g'(u) and
 * low = -g'(v), and s and t only tend to the distances from them. */
#include <math.h>
#include <string.h>

#include "base/clamp.h"
#include "losses/atoms.h"

static inline bool has_top(const bt_box *box) { return box->high < INFINITY; }
static inline bool has_bottom(const bt_box *box) { return box->low > -INFINITY; }

/* Rows above which threads share a loop. A sum that they share has a fixed number of parts, so that theirs
 * does not show. */
enum { THREADED = 30000, PARTS = 16 };

static inline double slope(const bt_box *box, size_t i, double size) {
  return box->scale[i] * box->power * pow(size, box->power - 1);
}

/* One bound of y: `sign` times y comes up against it. */
typedef struct {
  double sign, *u, *s, *du, *ds, *aim;
} side;

static int sides_of(const bt_box *box, const bt_box_state *at, side *sides) {
  int count = 0;
  if (has_top(box)) sides[count++] = (side){1, at->u, at->s, at->du, at->ds, at->aim_u};
  if (has_bottom(box)) sides[count++] = (side){-1, at->v, at->t, at->dv, at->dt, at->aim_v};
  return count;
}

#define EACH_SIDE                                                                                            \
  side sides[2];                                                                                             \
  for (const side *own = sides, *end = sides + sides_of(box, at, sides); own < end; own++)

/* Under a power: how far a side's variable moves with y, and how far with dy = 0. */
typedef struct {
  double give, reach;
} motion;

static motion motion_of(const bt_box *box, const side *own, size_t i, double y) {
  double u = own->u[i], bound = slope(box, i, u), give = u / (own->s[i] + (box->power - 1) * bound);
  return (motion){give, give * (own->aim[i] / u - bound + own->sign * y)};
}

static double mean_magnitude(const bt_box *box, const double *r) {
  double sum = 0;
  for (size_t i = 0; i < box->n; i++) sum += fabs(r[i] - box->shift);
  return sum / (double)box->n;
}

static void box_start(const bt_box *box, const bt_box_state *at, const double *r, const double *rho,
                      double mu) {
  double typical = mean_magnitude(box, r);
  for (size_t i = 0; i < box->n; i++) {
    double x = r[i] - box->shift, scale = box->scale[i], y = box->q > 0 ? scale * x / box->q : 0;
    double u = fmax(x, 0), v = fmax(-x, 0), s = 1, t = 1;
    if (box->power > 0) {
      u += rho[i] + fabs(x);
      v += rho[i] + fabs(x);
      s = slope(box, i, u);
      t = slope(box, i, v);
    } else if (has_top(box) && has_bottom(box)) {
      /* Where it can, y starts at 0, which is in balance however lopsided the box. */
      y = box->low * box->high < 0 ? 0 : scale * (box->low + box->high) / 2;
      s = scale * box->high - y;
      t = y - scale * box->low;
      u += mu / s;
      v += mu / t;
    } else if (has_top(box) || has_bottom(box)) {
      u = v = (has_top(box) ? u : v) + typical + rho[i];
      s = t = (mu + scale * box->barrier) / u;
      y = has_top(box) ? -s : t;
    }
    at->y[i] = y;
    at->u[i] = has_top(box) ? u : 0;
    at->v[i] = has_bottom(box) ? v : 0;
    at->s[i] = s;
    at->t[i] = t;
  }
}

static void box_weights(const bt_box *box, const bt_box_state *at, double *W) {
  const size_t n = box->n;
  const double q = box->q, *scale = box->scale;
  for (size_t i = 0; i < n; i++) W[i] = q == 0 ? 0 : q / scale[i];
  EACH_SIDE {
    const double *u = own->u, *s = own->s;
    if (box->power > 0) {
#pragma omp parallel for if (n > THREADED / 10)
      for (size_t i = 0; i < n; i++) W[i] += motion_of(box, own, i, at->y[i]).give;
    } else {
      for (size_t i = 0; i < n; i++) W[i] += u[i] / s[i];
    }
  }
  for (size_t i = 0; i < n; i++) W[i] = W[i] > 0 ? 1 / W[i] : 0;
}

static void box_side(const bt_box *box, const bt_box_state *at, const double *r, double target,
                     bool corrected, double *e) {
  const size_t n = box->n;
  const double q = box->q, shift = box->shift, barrier = box->barrier, *scale = box->scale, *y = at->y;
  const double second = corrected && barrier == 0;
#pragma omp parallel for simd if (parallel : n > THREADED)
  for (size_t i = 0; i < n; i++) e[i] = r[i] - shift - q / scale[i] * y[i];
  EACH_SIDE {
    const double sign = own->sign, *s = own->s, *du = own->du, *ds = own->ds,
                 plain = box->power == 0 ? sign : 0;
    double *aim = own->aim;
#pragma omp parallel for simd if (parallel : n > THREADED)
    for (size_t i = 0; i < n; i++) {
      aim[i] = target + scale[i] * barrier - second * du[i] * ds[i];
      e[i] -= plain * aim[i] / s[i];
    }
    if (box->power == 0) continue;
#pragma omp parallel for if (n > THREADED / 10)
    for (size_t i = 0; i < n; i++) e[i] -= sign * (own->u[i] + motion_of(box, own, i, y[i]).reach);
  }
}

static void box_recenter(const bt_box *box, const bt_box_state *at, double alpha, double target, double *e) {
  EACH_SIDE {
#pragma omp simd
    for (size_t i = 0; i < box->n; i++) {
      const double product = (own->u[i] + alpha * own->du[i]) * (own->s[i] + alpha * own->ds[i]);
      const double change = bt_greater(bt_clamp(product, target / 10, 10 * target) - product, -10 * target);
      own->aim[i] += change;
      e[i] -= own->sign * change / own->s[i];
    }
  }
}

static double box_aim(const bt_box *box, const bt_box_state *at, const double *dy) {
  const size_t n = box->n;
  double most = 0; /* the largest share of any u or s that the step takes away */
  memcpy(at->dy, dy, n * sizeof *dy);
  EACH_SIDE {
    const double sign = own->sign, *u = own->u, *s = own->s, *aim = own->aim;
    double *du = own->du, *ds = own->ds;
    if (box->power > 0) {
#pragma omp parallel for reduction(max : most) if (n > THREADED / 10)
      for (size_t i = 0; i < n; i++) {
        motion from = motion_of(box, own, i, at->y[i]);
        du[i] = from.give * sign * dy[i] + from.reach;
        ds[i] = (aim[i] - s[i] * du[i]) / u[i] - s[i];
        most = bt_greater(bt_greater(-du[i] / u[i], -ds[i] / s[i]), most);
      }
      continue;
    }
#ifdef __clang__ /* With `simd` as well, clang 14 gets this reduction wrong. */
#pragma omp parallel for reduction(max : most) if (n > THREADED)
#else
#pragma omp parallel for simd reduction(max : most) if (parallel : n > THREADED)
#endif
    for (size_t i = 0; i < n; i++) {
      double inverse = 1 / s[i], change = -sign * dy[i], step = (aim[i] - u[i] * change) * inverse - u[i];
      ds[i] = change;
      du[i] = step;
      most = bt_greater(bt_greater(-step / u[i], -change * inverse), most);
    }
  }
  return 1 / most;
}

static double box_products(const bt_box *box, const bt_box_state *at, double alpha) {
  const double barrier = box->barrier, *scale = box->scale;
  double sum = 0;
  EACH_SIDE {
    const double *u = own->u, *s = own->s, *du = own->du, *ds = own->ds;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < box->n; i++)
      sum += fabs((u[i] + alpha * du[i]) * (s[i] + alpha * ds[i]) - scale[i] * barrier);
  }
  return sum;
}

static void advance(size_t n, double *x, const double *dx, double alpha) {
#pragma omp parallel for simd if (parallel : n > THREADED)
  for (size_t i = 0; i < n; i++) x[i] += alpha * dx[i];
}

static void box_move(const bt_box *box, const bt_box_state *at, double alpha) {
  advance(box->n, at->y, at->dy, alpha);
  EACH_SIDE {
    advance(box->n, own->u, own->du, alpha);
    advance(box->n, own->s, own->ds, alpha);
  }
}

static void certify_power(const bt_box *box, double scale, double x, double y, bt_balance *sum) {
  double p = box->power, value = scale * pow(fabs(x), p);
  sum->value += value;
  sum->gap += fabs(value + (p - 1) * scale * pow(fabs(y) / (p * scale), p / (p - 1)) - y * x);
}

static void certify_barrier(const bt_box *box, double scale, double x, double y, bt_balance *sum) {
  double weight = scale * box->barrier, room = has_top(box) ? x : -x, excess = fabs(y) * room / weight - 1;
  sum->value += room > 0 ? -weight * log(room / fabs(box->shift)) : INFINITY;
  sum->gap += room > 0 ? weight * (excess - log1p(excess)) : INFINITY;
  sum->violation += room > 0 ? 0 : room * room;
}

static bt_balance certify_rows(const bt_box *box, size_t first, size_t last, const double *r, double *y) {
  const double shift = box->shift, q = box->q, least = box->low, most = box->high, *scale = box->scale;
  double value = 0, gap = 0, violation = 0;
#pragma omp simd reduction(+ : value, gap, violation)
  for (size_t i = first; i < last; i++) {
    double x = r[i] - shift, soft = q / scale[i], low = scale[i] * least, high = scale[i] * most;
    double own = bt_clip(y[i], low, high), best = bt_clip(x == 0 ? 0 : x / soft, low, high);
    bool outside = fabs(best) == INFINITY;
    y[i] = own;
    violation += outside ? x * x : 0;
    value += outside ? 0 : best * (x - soft * best / 2);
    gap += outside ? fabs(own * x) : (best - own) * (x - soft * (best + own) / 2);
  }
  return (bt_balance){value, gap, violation};
}

static bt_balance box_certify(const bt_box *box, const double *r, double *y) {
  bt_balance sum = {0};
  const double shift = box->shift, least = box->low, most = box->high, *scale = box->scale;
  if (box->power > 0 || box->barrier > 0) {
    for (size_t i = 0; i < box->n; i++) {
      if (box->barrier > 0) y[i] = bt_clip(y[i], scale[i] * least, scale[i] * most);
      (box->power > 0 ? certify_power : certify_barrier)(box, scale[i], r[i] - shift, y[i], &sum);
    }
    return sum;
  }
  const size_t parts = box->n > THREADED ? PARTS : 1;
  bt_balance own[PARTS];
#pragma omp parallel for if (parts > 1)
  for (size_t k = 0; k < parts; k++)
    own[k] = certify_rows(box, box->n * k / parts, box->n * (k + 1) / parts, r, y);
  for (size_t k = 0; k < parts; k++)
    sum = (bt_balance){sum.value + own[k].value, sum.gap + own[k].gap, sum.violation + own[k].violation};
  return sum;
}

static void box_derivatives(const bt_box *box, const double *r, double damping, double *y, double *W) {
  const double shift = box->shift, stiffness = 1 / box->q, low = box->low, high = box->high,
               *scale = box->scale;
#pragma omp simd
  for (size_t i = 0; i < box->n; i++)
    y[i] = scale[i] * bt_clip(r[i] == shift ? 0 : stiffness * (r[i] - shift), low, high);
  for (size_t i = 0; W && i < box->n; i++) {
    double x = r[i] - shift;
    W[i] = stiffness * x >= low && stiffness * x <= high ? scale[i] * stiffness : damping * y[i] / x;
  }
}

static bt_bend box_along(const bt_box *box, const double *r, const double *dr, double alpha) {
  const double shift = box->shift, stiffness = 1 / box->q, low = box->low, high = box->high,
               *scale = box->scale;
  double rise = 0, curvature = 0;
#pragma omp simd reduction(+ : rise, curvature)
  for (size_t i = 0; i < box->n; i++) {
    double y = stiffness * (r[i] + alpha * dr[i] - shift), held = bt_clip(y, low, high),
           pull = scale[i] * dr[i];
    rise += pull * held;
    curvature += y == held ? pull * dr[i] : 0;
  }
  return (bt_bend){rise, stiffness * curvature};
}

static void box_pattern(const bt_box *box, const bt_box_state *at, const double *r, const double *W,
                        const double *before, double *held, double *curved, double *y) {
  for (size_t i = 0; i < box->n; i++) {
    double x = r[i] - box->shift;
    bool top = has_top(box) && (!has_bottom(box) || (box->q > 0 ? x > 0 : at->s[i] < at->t[i]));
    held[i] = box->q == 0 && (W[i] > before[i] || W[i] == 0);
    curved[i] = box->q > 0 && x >= box->q * box->low && x <= box->q * box->high;
    y[i] = held[i] + curved[i] > 0 ? at->y[i] : box->scale[i] * (top ? box->high : box->low);
  }
}

const bt_box_loops BT_SIMD_NAME(bt_boxes) = {box_start,       box_weights,  box_side,   box_recenter,
                                             box_aim,         box_products, box_move,   box_certify,
                                             box_derivatives, box_along,    box_pattern};
