/* The loops of the first-order method. A dual step is y += relaxation (prox(y + rho (Ax - b)) - y), with the
 * proximal map of rho times the conjugate of an atom. */
#ifndef BT_STEPS_H
#define BT_STEPS_H

#include "linalg/transform.h"
#include "losses/atoms.h"

typedef struct {
  double *y;
  const double *Ax, *b;
  double rho, relaxation;
} bt_dual_step;

/* On a spectrum x, which is relaxed in place: d = inverse (pull + curvature x - side). The pull's spectrum
 * becomes x - 2 d. */
typedef struct {
  double *x;
  const double *inverse, *curvature, *side;
  double relaxation;
} bt_primal_step;

/* `bound` times the isotropic total variation of an image. */
typedef struct {
  size_t rows, cols;
  double down, across, bound;
} bt_variation;

typedef struct {
  bt_line_work *primal; /* its context is a bt_primal_step */

  /* Without a power or a barrier. */
  void (*box)(const bt_box *box, const bt_dual_step *step);

  /* scale_i times Poisson's deviance at the mean Ax - b + centre. */
  void (*counts)(size_t n, const double *scale, const double *counts, const double *centre,
                 const bt_dual_step *step);

  void (*cones)(const bt_cones *cones, const bt_dual_step *step);

  /* Takes the image in place of Ax, and sets `pull` to A'y. */
  void (*variation)(const bt_variation *variation, const bt_dual_step *step, double *pull);
} bt_step_loops;

BT_SIMD_DECLARE(bt_step_loops, bt_steps);

#endif
