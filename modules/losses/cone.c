/* A norm as a second-order cone: s = (t, rho) and z = (bound, -y), under the scaling of Nesterov and Todd,
 * N z = N^-1 s = lambda with N = eta [w0, w'; w, I + w w' / (1 + w0)]. Vandenberghe, "The CVXOPT linear and
 * quadratic cone program solvers", has the algebra. A cone of m rows aims at m times the target. */
#include <math.h>

#include "losses/atoms.h"

typedef struct {
  size_t first, end;
} span;

static inline span span_of(const bt_cones *cones, size_t c) {
  return (span){(size_t)cones->starts[c], (size_t)cones->starts[c + 1]};
}

static inline double dot(span rows, const double *a, const double *b) {
  double sum = 0;
  for (size_t i = rows.first; i < rows.end; i++) sum += a[i] * b[i];
  return sum;
}

/* sqrt(head^2 - |tail|^2), kept above the rounding of that difference. */
static inline double depth(double head, double squares) {
  double length = sqrt(squares);
  return sqrt(fmax(head - length, 1e-16 * head) * (head + length));
}

void bt_cones_start(const bt_cones *cones, const bt_cone_state *at, const double *r, double mu) {
  for (size_t c = 0; c < cones->count; c++) {
    span rows = span_of(cones, c);
    for (size_t i = rows.first; i < rows.end; i++) at->rho[i] = r[i];
    at->t[c] = sqrt(dot(rows, r, r)) + mu * (double)(rows.end - rows.first) / cones->bound;
  }
}

void bt_cones_scaling(const bt_cones *cones, const bt_cone_state *at) {
  for (size_t c = 0; c < cones->count; c++) {
    span rows = span_of(cones, c);
    double primal = depth(at->t[c], dot(rows, at->rho, at->rho)),
           dual = depth(cones->bound, dot(rows, at->y, at->y));
    double product = fmax((at->t[c] * cones->bound - dot(rows, at->rho, at->y)) / (primal * dual), 1);
    double share = 1 / sqrt(2 + 2 * product);
    for (size_t i = rows.first; i < rows.end; i++) at->w[i] = share * (at->rho[i] / primal + at->y[i] / dual);
    at->w0[c] = sqrt(1 + dot(rows, at->w, at->w));
    at->eta2[c] = primal / dual;
  }
}

/* h = N (lambda \ (target - (N^-1 ds) o (N dz))), with o the cone's product. Without eta, which cancels in
 * the product, the tails of lambda, N^-1 ds and N dz are -y + l w, drho + p w and -dy + q w. */
static void corrected_side(const bt_cones *cones, const bt_cone_state *at, size_t c, double target) {
  span rows = span_of(cones, c);
  const double *w = at->w, w0 = at->w0[c], a = cones->bound;
  double wy = dot(rows, w, at->y), wr = dot(rows, w, at->drho), wd = dot(rows, w, at->dy);
  double l0 = w0 * a - wy, l = a - wy / (1 + w0), p0 = w0 * at->dt[c] - wr, p = wr / (1 + w0) - at->dt[c];
  double q0 = -wd, q = -wd / (1 + w0), d0 = target - p0 * q0, along = 0,
         dual = depth(a, dot(rows, at->y, at->y));
  for (size_t i = rows.first; i < rows.end; i++) {
    double ds = at->drho[i] + p * w[i], dz = q * w[i] - at->dy[i];
    d0 -= ds * dz;
    at->h[i] = -(p0 * dz + q0 * ds);
    along += (l * w[i] - at->y[i]) * at->h[i];
  }
  double x0 = (l0 * d0 - along) / (dual * dual);
  for (size_t i = rows.first; i < rows.end; i++) at->h[i] = (at->h[i] - x0 * (l * w[i] - at->y[i])) / l0;
  double wx = dot(rows, w, at->h);
  at->h0[c] = w0 * x0 + wx;
  for (size_t i = rows.first; i < rows.end; i++) at->h[i] += (x0 + wx / (1 + w0)) * w[i];
}

void bt_cones_side(const bt_cones *cones, const bt_cone_state *at, const double *r, double target,
                   bool corrected, double *e) {
  for (size_t c = 0; c < cones->count; c++) {
    span rows = span_of(cones, c);
    double aim = target * (double)(rows.end - rows.first),
           dual = depth(cones->bound, dot(rows, at->y, at->y));
    if (corrected) {
      corrected_side(cones, at, c, aim);
    } else {
      at->h0[c] = aim * cones->bound / (dual * dual);
      for (size_t i = rows.first; i < rows.end; i++) at->h[i] = aim * at->y[i] / (dual * dual);
    }
    for (size_t i = rows.first; i < rows.end; i++) e[i] = r[i] - at->h[i];
  }
}

/* The inverse of the least alpha > 0 at which (head, tail) + alpha (dhead, dtail) leaves the cone, or 0. */
static double speed_to_edge(span rows, double head, const double *tail, double dhead, const double *dtail) {
  double size = depth(head, dot(rows, tail, tail)), along = (head * dhead - dot(rows, tail, dtail)) / size;
  double share = (along + dhead) / (head + size), squares = 0;
  for (size_t i = rows.first; i < rows.end; i++) squares += pow(dtail[i] - share * tail[i], 2);
  return fmax((sqrt(squares) - along) / size, 0);
}

double bt_cones_aim(const bt_cones *cones, const bt_cone_state *at, const double *r, const double *dr,
                    const double *dy) {
  double most = 0;
  for (size_t c = 0; c < cones->count; c++) {
    span rows = span_of(cones, c);
    double w0 = at->w0[c], along = 0;
    for (size_t i = rows.first; i < rows.end; i++) {
      at->dy[i] = dy[i];
      at->drho[i] = r[i] - at->rho[i] + dr[i];
      along += at->w[i] * (dr[i] + r[i] - at->h[i]);
    }
    at->dt[c] = at->h0[c] - at->t[c] + 2 * w0 * along / (2 * w0 * w0 - 1);
    most = fmax(most, speed_to_edge(rows, at->t[c], at->rho, at->dt[c], at->drho));
    most = fmax(most, speed_to_edge(rows, cones->bound, at->y, 0, at->dy));
  }
  return 1 / most;
}

double bt_cones_products(const bt_cones *cones, const bt_cone_state *at, double alpha) {
  double sum = 0;
  for (size_t c = 0; c < cones->count; c++) {
    span rows = span_of(cones, c);
    double product = (at->t[c] + alpha * at->dt[c]) * cones->bound;
    for (size_t i = rows.first; i < rows.end; i++)
      product -= (at->rho[i] + alpha * at->drho[i]) * (at->y[i] + alpha * at->dy[i]);
    sum += fabs(product);
  }
  return sum;
}

void bt_cones_move(const bt_cones *cones, const bt_cone_state *at, double alpha) {
  for (size_t c = 0; c < cones->count; c++) at->t[c] += alpha * at->dt[c];
  for (size_t i = 0; i < (size_t)cones->starts[cones->count]; i++) {
    at->rho[i] += alpha * at->drho[i];
    at->y[i] += alpha * at->dy[i];
  }
}

bt_balance bt_cones_certify(const bt_cones *cones, const double *r, double *y) {
  bt_balance sum = {0};
  for (size_t c = 0; c < cones->count; c++) {
    span rows = span_of(cones, c);
    double value = cones->bound * sqrt(dot(rows, r, r)), length = sqrt(dot(rows, y, y));
    for (size_t i = rows.first; length > cones->bound && i < rows.end; i++) y[i] *= cones->bound / length;
    sum.value += value;
    sum.gap += fabs(value - dot(rows, y, r));
  }
  return sum;
}
