/* The convex functions that the interior-point method knows, and their steps. With r the residuals of some
 * rows and y their dual variables, each linearizes its optimality conditions as dy = W (dr + e). */
#ifndef BT_ATOMS_H
#define BT_ATOMS_H

#include <stdbool.h>
#include <stddef.h>

#include "base/simd.h"

/* g(r) = scale_i times the maximum of y x - q y^2 / 2 over low <= y <= high, where x = r - shift. Two
 * variants: with a power, g = scale_i |x|^power; with a barrier, g = -scale_i barrier log(|x| / |shift|) on
 * the open side. */
typedef struct {
  size_t n;
  double low, high, q, shift, power, barrier;
  const double *scale;
} bt_box;

/* x = q y + u - v, and s and t are y's distances to its upper and lower bound. The rest is the step being
 * tried; the aims are what it wants of u s and v t. */
typedef struct {
  double *y, *u, *s, *v, *t, *dy, *du, *ds, *dv, *dt, *aim_u, *aim_v;
} bt_box_state;

enum { BT_BOX_COLUMNS = sizeof(bt_box_state) / sizeof(double *) };

/* What certifies rows: g(r), g(r) + g*(y) - y r, and the sum of squares by which r leaves g's domain. */
typedef struct {
  double value, gap, violation;
} bt_balance;

typedef struct {
  double slope, curvature;
} bt_bend;

typedef struct {
  /* rho is the size that each residual might have, and mu the products u s to start with. */
  void (*start)(const bt_box *box, const bt_box_state *at, const double *r, const double *rho, double mu);

  /* An equality has W = 0 here: its weight is for the caller to choose. */
  void (*weights)(const bt_box *box, const bt_box_state *at, double *W);

  /* e for products of `target`, less the last step's second-order term if `corrected`. */
  void (*side)(const bt_box *box, const bt_box_state *at, const double *r, double target, bool corrected,
               double *e);

  /* Gondzio's corrector, without a power or a barrier: adds to the aims and to e what would bring the
   * products after `alpha` of the last step within a factor of ten of the target. */
  void (*recenter)(const bt_box *box, const bt_box_state *at, double alpha, double target, double *e);

  /* Completes the step from dy, and returns how many times it can be taken before the boundary. */
  double (*aim)(const bt_box *box, const bt_box_state *at, const double *dy);

  /* The sum of the products' distances from their goals after `alpha` steps. */
  double (*products)(const bt_box *box, const bt_box_state *at, double alpha);

  void (*move)(const bt_box *box, const bt_box_state *at, double alpha);

  /* y is first moved into the conjugate's domain. */
  bt_balance (*certify)(const bt_box *box, const double *r, double *y);

  /* For a piecewise linear-quadratic box: y = g'(r) and, unless it is NULL, W = g''(r). In the linear pieces
   * W is `damping` times y / r. */
  void (*derivatives)(const bt_box *box, const double *r, double damping, double *y, double *W);

  /* For q > 0: the first two derivatives of g(r + alpha dr) in alpha. */
  bt_bend (*along)(const bt_box *box, const double *r, const double *dr, double alpha);

  /* For a piecewise linear-quadratic box: `held` is 1 on the rows that sit at a kink or bound, which are
   * those whose weight grew, and `curved` on those in the quadratic piece. y is the dual variable, set to its
   * bound in the rest. */
  void (*pattern)(const bt_box *box, const bt_box_state *at, const double *r, const double *W,
                  const double *before, double *held, double *curved, double *y);
} bt_box_loops;

BT_SIMD_DECLARE(bt_box_loops, bt_boxes);

/* g(r) = bound times the sum of the Euclidean norms of the cones; cone i is rows starts[i] up to starts[i +
 * 1]. */
typedef struct {
  size_t count;
  const double *starts;
  double bound;
} bt_cones;

/* (t, rho) is the primal point, with rho tending to r. W = (I + 2 w w')^-1 / eta2, and w0^2 = 1 + |w|^2. */
typedef struct {
  double *y, *rho, *w, *dy, *drho, *h; /* by row */
  double *t, *dt, *eta2, *w0, *h0;     /* by cone */
} bt_cone_state;

enum { BT_CONE_ROW_COLUMNS = 6, BT_CONE_COLUMNS = 5 };

void bt_cones_start(const bt_cones *cones, const bt_cone_state *at, const double *r, double mu);
void bt_cones_scaling(const bt_cones *cones, const bt_cone_state *at);
void bt_cones_side(const bt_cones *cones, const bt_cone_state *at, const double *r, double target,
                   bool corrected, double *e);
double bt_cones_aim(const bt_cones *cones, const bt_cone_state *at, const double *r, const double *dr,
                    const double *dy);
double bt_cones_products(const bt_cones *cones, const bt_cone_state *at, double alpha);
void bt_cones_move(const bt_cones *cones, const bt_cone_state *at, double alpha);
bt_balance bt_cones_certify(const bt_cones *cones, const double *r, double *y);

#endif
