/* The total variation of an image, stored by columns:
 *
 *     minimize  fidelity sum_i weight_i g(z_i - target_i)  +  sum_i |(down d1_i, across d2_i)|,
 *
 * where g is the square or the absolute value, d1 and d2 are the forward differences (zero across the far
 * edge), and |.| is the Euclidean norm or else the sum of the two absolute values, each times its cost.
 * Within `delta` of zero the absolute value is rounded, as Huber's loss over 2 delta. Each z_i lies between
 * `low` and `high`. */
#ifndef BT_IMAGE_H
#define BT_IMAGE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/status.h"

typedef struct {
  size_t rows, cols;
  bool absolute, isotropic;
  const double *weight, *target; /* a weight of 0 marks a missing pixel, and not all are missing */
  const double *cost;            /* two a pixel, positive; NULL for all 1 */
  double down, across, fidelity; /* positive */
  double delta, low, high;
} bt_image;

/* An answer, with the derivatives that prove it: `slope` of each g, and `tension` (two a pixel) of each norm,
 * which is at most 1 in length or, if anisotropic, within the costs. */
typedef struct {
  double *z, *slope, *tension;
  size_t steps;
} bt_image_answer;

/* The bytes of scratch that bt_solve_image needs. */
size_t bt_image_scratch(const bt_image *image);

/* The mean distance from one target to the next that is present: a measure of noise and detail. */
double bt_image_roughness(const bt_image *image);

/* Sets `*limit` to a fidelity up to which the best constant image is optimal, and gives that image as the
 * answer. Its tension is that of fidelity 1, and grows in proportion. */
bt_status bt_flatten_image(const bt_image *image, bt_image_answer *answer, double *limit);

/* Improves the answer, whose z and tension are the start, until its duality gap and the imbalance of its
 * derivatives are within the tolerance. BT_NO_CONVERGENCE leaves the last iterate in the answer. */
bt_status bt_solve_image(const bt_image *image, double tolerance, void *scratch, bt_image_answer *answer);

#endif
