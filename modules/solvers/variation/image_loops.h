/* The passes over an image that its primal-dual method is made of. None depends on the number of threads. */
#ifndef BT_IMAGE_LOOPS_H
#define BT_IMAGE_LOOPS_H

#include "base/simd.h"
#include "solvers/variation/image.h"

enum { BT_IMAGE_SUMS = 5, BT_CACHE_LINE = 8 /* doubles */ };

/* Room for a column and one more pixel, which keeps the alignment that columns have. */
static inline size_t bt_ahead_stride(size_t rows) {
  return rows + (rows % BT_CACHE_LINE ? 1 : BT_CACHE_LINE);
}

/* An image u, with its tensions p down and q across. Those across the far edges are zero, and each array has
 * a column of zeros before it. */
typedef struct {
  double *u, *p, *q;
} bt_point;

/* A value for each pixel; with a stride of 0, all columns are the same one. */
typedef struct {
  const double *data;
  size_t stride;
} bt_plane;

/* The problem of bt_image, with the targets, the bounds and u measured from `origin`. */
typedef struct {
  size_t rows, cols;
  bool absolute, isotropic;
  bt_plane weight, target, cost_down, cost_across;
  double down, across, fidelity, origin, delta, low, high;
  double *ahead; /* scratch: bt_ahead_stride for each column */
  double *sums;  /* scratch: BT_IMAGE_SUMS for each column */
} bt_saddle;

/* The step T of Chambolle and Pock's method, with primal and dual steps tau and sigma. With an anchor, the
 * step numbered k is reflected and drawn to it: ((k + 1) (2 T(x) - x) + anchor) / (k + 2). */
typedef struct {
  double tau, sigma;
  const bt_point *anchor;
  size_t number;
} bt_step;

/* The terms of the certificate. The imbalance is the force on a pixel that its loss cannot take up. */
typedef struct {
  double objective;
  double slack;             /* the sum of the Fenchel-Young gaps */
  double leak;              /* the sum of |z| times the imbalance */
  double imbalance, forces; /* sums of squares */
} bt_balance;

typedef struct {
  /* Takes `count` steps, numbered from the one given. Unless that is 1, `to` must be `from`. */
  void (*sweep)(const bt_saddle *problem, const bt_step *step, size_t count, const bt_point *from,
                const bt_point *to);
  /* Also fills `slope`. */
  bt_balance (*weigh)(const bt_saddle *problem, const bt_point *x, double *slope);
  /* The squared distances between two points' images, and between their tensions. */
  void (*distance)(const bt_saddle *problem, const bt_point *a, const bt_point *b, double squares[2]);
} bt_image_loops;

BT_SIMD_DECLARE(bt_image_loops, bt_image_passes);

#endif
