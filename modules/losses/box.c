/* Optimality of a box is x = q y + u - v with u s = v t = 0. Under a power the bounds move: high = g'(u) and
 * low = -g'(v), and s and t only tend to the distances from them. */
#include <math.h>

#include "losses/atoms.h"

static inline bool has_top(const bt_box *box) { return box->high < INFINITY; }
static inline bool has_bottom(const bt_box *box) { return box->low > -INFINITY; }

static inline double slope(const bt_box *box, size_t i, double size) {
  return box->scale[i] * box->power * pow(size, box->power - 1);
}

/* How far a side's variable moves with y, and the distance that its slack stands for. */
typedef struct {
  double give, distance;
} side;

static inline side side_at(const bt_box *box, size_t i, double u, double s, double y) {
  if (box->power == 0) return (side){u / s, s};
  double bound = slope(box, i, u);
  return (side){u / (s + (box->power - 1) * bound), bound - y};
}

static double mean_magnitude(const bt_box *box, const double *r) {
  double sum = 0;
  for (size_t i = 0; i < box->n; i++) sum += fabs(r[i] - box->shift);
  return sum / (double)box->n;
}

void bt_box_start(const bt_box *box, const bt_box_state *at, const double *r, const double *rho, double mu) {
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
      y = scale * (box->low + box->high) / 2;
      s = t = scale * (box->high - box->low) / 2;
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

void bt_box_weights(const bt_box *box, const bt_box_state *at, double *W) {
  for (size_t i = 0; i < box->n; i++) {
    double softness = box->q / box->scale[i];
    if (has_top(box)) softness += side_at(box, i, at->u[i], at->s[i], at->y[i]).give;
    if (has_bottom(box)) softness += side_at(box, i, at->v[i], at->t[i], -at->y[i]).give;
    W[i] = softness > 0 ? 1 / softness : 0;
  }
}

/* A side's variable after a step with dy = 0. */
static inline double reach(side from, double u, double aim) {
  return u + from.give * (aim / u - from.distance);
}

void bt_box_side(const bt_box *box, const bt_box_state *at, const double *r, double target, bool corrected,
                 double *e) {
  corrected = corrected && box->barrier == 0;
  for (size_t i = 0; i < box->n; i++) {
    double aim = target + box->scale[i] * box->barrier;
    e[i] = r[i] - box->shift - box->q / box->scale[i] * at->y[i];
    if (has_top(box)) {
      at->aim_u[i] = corrected ? aim - at->du[i] * at->ds[i] : aim;
      e[i] -= reach(side_at(box, i, at->u[i], at->s[i], at->y[i]), at->u[i], at->aim_u[i]);
    }
    if (has_bottom(box)) {
      at->aim_v[i] = corrected ? aim - at->dv[i] * at->dt[i] : aim;
      e[i] += reach(side_at(box, i, at->v[i], at->t[i], -at->y[i]), at->v[i], at->aim_v[i]);
    }
  }
}

/* Sets one side's step, and returns the larger share of u or s that it takes away. */
static inline double step_side(const bt_box *box, size_t i, double u, double s, double y, double dy,
                               double aim, double *du, double *ds) {
  side from = side_at(box, i, u, s, y);
  *du = from.give * (dy + aim / u - from.distance);
  *ds = box->power == 0 ? -dy : (aim - s * *du) / u - s;
  double first = -*du / u, second = -*ds / s;
  return first > second ? first : second;
}

double bt_box_aim(const bt_box *box, const bt_box_state *at, const double *dy) {
  double most = 0;
  for (size_t i = 0; i < box->n; i++) {
    double top = 0, bottom = 0;
    at->dy[i] = dy[i];
    if (has_top(box))
      top = step_side(box, i, at->u[i], at->s[i], at->y[i], dy[i], at->aim_u[i], at->du + i, at->ds + i);
    if (has_bottom(box))
      bottom = step_side(box, i, at->v[i], at->t[i], -at->y[i], -dy[i], at->aim_v[i], at->dv + i, at->dt + i);
    most = top > most ? top : most;
    most = bottom > most ? bottom : most;
  }
  return 1 / most;
}

static double side_products(const bt_box *box, const double *u, const double *du, const double *s,
                            const double *ds, double alpha) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (size_t i = 0; i < box->n; i++)
    sum += fabs((u[i] + alpha * du[i]) * (s[i] + alpha * ds[i]) - box->scale[i] * box->barrier);
  return sum;
}

double bt_box_products(const bt_box *box, const bt_box_state *at, double alpha) {
  return (has_top(box) ? side_products(box, at->u, at->du, at->s, at->ds, alpha) : 0) +
         (has_bottom(box) ? side_products(box, at->v, at->dv, at->t, at->dt, alpha) : 0);
}

void bt_box_move(const bt_box *box, const bt_box_state *at, double alpha) {
#pragma omp simd
  for (size_t i = 0; i < box->n; i++) {
    at->y[i] += alpha * at->dy[i];
    at->u[i] += alpha * at->du[i];
    at->s[i] += alpha * at->ds[i];
    at->v[i] += alpha * at->dv[i];
    at->t[i] += alpha * at->dt[i];
  }
}

static inline double clamp(double y, double low, double high) { return y < low ? low : y > high ? high : y; }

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

bt_balance bt_box_certify(const bt_box *box, const double *r, double *y) {
  bt_balance sum = {0};
  for (size_t i = 0; i < box->n; i++) {
    double scale = box->scale[i], x = r[i] - box->shift, q = box->q / scale, low = scale * box->low,
           high = scale * box->high;
    if (box->power > 0) {
      certify_power(box, scale, x, y[i], &sum);
      continue;
    }
    y[i] = clamp(y[i], low, high);
    double best = q > 0 ? clamp(x / q, low, high) : x > 0 ? high : x < 0 ? low : y[i];
    if (box->barrier > 0) {
      certify_barrier(box, scale, x, y[i], &sum);
    } else if (isinf(best)) {
      sum.violation += x * x;
      sum.gap += fabs(y[i] * x);
    } else {
      sum.value += best * (x - q * best / 2);
      sum.gap += (best - y[i]) * (x - q * (best + y[i]) / 2);
    }
  }
  return sum;
}

void bt_box_pattern(const bt_box *box, const bt_box_state *at, const double *r, const double *W,
                    const double *before, double *held, double *curved, double *y) {
  for (size_t i = 0; i < box->n; i++) {
    double x = r[i] - box->shift;
    bool top = has_top(box) && (!has_bottom(box) || (box->q > 0 ? x > 0 : at->s[i] < at->t[i]));
    held[i] = box->q == 0 && (W[i] > before[i] || W[i] == 0);
    curved[i] = box->q > 0 && x >= box->q * box->low && x <= box->q * box->high;
    y[i] = held[i] + curved[i] > 0 ? at->y[i] : box->scale[i] * (top ? box->high : box->low);
  }
}
