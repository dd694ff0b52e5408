/* A kernel under a linear functional in each of its arguments: values, partial derivatives, or means over
 * boxes. */
#ifndef BT_FUNCTIONALS_H
#define BT_FUNCTIONALS_H

#include "kernels/kernel.h"

/* The most axes that one derivative mixes, and the most that a box has. */
enum { BT_MOST_MIXED = 8, BT_MOST_BOX_AXES = 4 };

/* A partial derivative in the kernel's coordinates, by the axes along which its order is positive. */
typedef struct {
  size_t count, axis[BT_MOST_MIXED];
  int order[BT_MOST_MIXED], total;
} bt_partial;

/* Functionals of one kind, each times its factor. */
typedef struct {
  const bt_array *points; /* in the kernel's coordinates */
  const bt_array *sites;  /* in the user's; a box's is its middle */
  const bt_array *halves; /* of the boxes' sides, or NULL */
  const double *factors;
  const double *rows; /* of the whole matrix, counting from 1 */
} bt_side;

typedef struct {
  bt_kernel kernel;
  bt_partial partial; /* of both sides together, as a function of the first point less the second */
  double sign;        /* which moves the second side's derivative there */
  bt_side first, second;
  bool symmetric; /* if so the entries below the diagonal are mirrored, and those above it skipped */
  bt_array *K;
} bt_pairs;

/* What quadrature must know of the kernel and of the map to its coordinates. */
typedef struct {
  const bt_array *rates; /* of a linear map: a row for each of the user's axes */
  double sphere;         /* or else the radius */
  double smooth;         /* how many derivatives G has at 0 */
  double reach;          /* the distance beyond which it is 0 to rounding; may be infinite */
  bool compact;          /* whether it ends there with a kink */
} bt_terrain;

/* Overwrites at most BT_KERNEL_CHUNK squared lengths of vectors u, padded to a multiple of 8, with that
 * derivative of G(|u|). gaps[k] holds their components along the derivative's k-th axis. A term that is
 * singular at 0 is 0 there. */
void bt_partial_values(const bt_kernel *kernel, const bt_partial *partial, const double *const *gaps,
                       double *squares, size_t n);

/* Add the pairs' entries to K: the first where neither side has boxes, and the second where one has. */
bt_status bt_add_partials(const bt_pairs *pairs);
bt_status bt_add_means(const bt_pairs *pairs, const bt_terrain *terrain);

static inline bool bt_pair_wanted(const bt_pairs *pairs, size_t i, size_t j) {
  return !pairs->symmetric || pairs->first.rows[i] >= pairs->second.rows[j];
}

static inline void bt_add_pair(const bt_pairs *pairs, size_t i, size_t j, double value) {
  const size_t row = (size_t)pairs->first.rows[i] - 1, column = (size_t)pairs->second.rows[j] - 1;
  value *= pairs->sign * pairs->first.factors[i] * pairs->second.factors[j];
  bt_column(pairs->K, column)[row] += value;
  if (pairs->symmetric && row != column) bt_column(pairs->K, row)[column] += value;
}

#endif
