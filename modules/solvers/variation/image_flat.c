/* A constant image is optimal if the forces of its loss can flow away through differences that none of them
 * strains. One such flow evens out each column, and carries the columns' totals across in equal shares. */
#include <float.h>
#include <math.h>

#include "base/clamp.h"
#include "data/sort.h"
#include "solvers/variation/image.h"

static double total_weight(const bt_image *image) {
  double total = 0;
  for (size_t i = 0; i < image->rows * image->cols; i++) total += image->weight[i];
  return total;
}

/* The weighted mean, with the slopes of the squares there. It is summed about one of the targets. */
static double mean(const bt_image *image, double *slope) {
  const size_t n = image->rows * image->cols;
  size_t first = 0;
  while (image->weight[first] == 0) first++;
  double origin = image->target[first], shift = 0;
  for (size_t i = 0; i < n; i++) shift += image->weight[i] * (image->target[i] - origin);
  shift /= total_weight(image);
  for (size_t i = 0; i < n; i++) slope[i] = 2 * (origin - image->target[i] + shift);
  return origin + shift;
}

/* The weighted median, given the targets' order, with slopes of the absolute values that balance there. */
static double median(const bt_image *image, const double *order, double *slope) {
  const size_t n = image->rows * image->cols;
  double level = 0, rest = total_weight(image) / 2, surplus = 0, tied = 0;
  for (size_t k = 0; k < n && rest > 0; k++) {
    level = image->target[(size_t)order[k] - 1];
    rest -= image->weight[(size_t)order[k] - 1];
  }
  for (size_t i = 0; i < n; i++) {
    slope[i] = (level > image->target[i]) - (level < image->target[i]);
    surplus += image->weight[i] * slope[i];
    tied += slope[i] == 0 ? image->weight[i] : 0;
  }
  for (size_t i = 0; i < n; i++)
    if (slope[i] == 0) slope[i] = bt_clamp(-surplus / tied, -1, 1);
  return level;
}

/* Fills in the slopes at a level, and returns the mean of their forces. */
static double slopes_at(const bt_image *image, double level, double *slope) {
  const size_t n = image->rows * image->cols;
  double total = 0;
  for (size_t i = 0; i < n; i++) {
    const double r = level - image->target[i];
    slope[i] = image->absolute ? bt_clamp(r / (image->delta + DBL_MIN), -1, 1) : 2 * r;
    total += image->weight[i] * slope[i];
  }
  return total / (double)n;
}

/* Huber's level, by bisection: it is within delta of the median. */
static double robust_level(const bt_image *image, double middle, double *slope) {
  for (double reach = image->delta / 2; middle + reach != middle && reach > 1e-17 * image->delta; reach /= 2)
    middle -= copysign(reach, slopes_at(image, middle, slope));
  return middle;
}

/* Fills the tension, and returns its greatest strain: 1 is all that a difference bears. A bound
 * takes `borne` of the force on each pixel. */
static double drain(const bt_image *image, const double *slope, double borne, double *tension) {
  const size_t m = image->rows;
  double across = 0, strain = 0;
  for (size_t first = 0, end = m * image->cols; first < end; first += m) {
    double share = 0, down = 0;
    for (size_t i = first; i < first + m; i++) share += image->weight[i] * slope[i];
    share /= (double)m;
    across += share - borne;
    for (size_t i = first; i < first + m; i++) {
      down += image->weight[i] * slope[i] - share;
      const double p = tension[2 * i] = i + 1 < first + m ? down / image->down : 0;
      const double q = tension[2 * i + 1] = first + m < end ? across / image->across : 0;
      const double a = image->cost ? p / image->cost[2 * i] : p,
                   b = image->cost ? q / image->cost[2 * i + 1] : q;
      strain = bt_greater(strain, image->isotropic ? sqrt(a * a + b * b) : bt_greater(fabs(a), fabs(b)));
    }
  }
  return strain;
}

bt_status bt_flatten_image(const bt_image *image, bt_image_answer *answer, double *limit) {
  const size_t n = image->rows * image->cols;
  const bt_status status = image->absolute ? bt_order(image->target, n, answer->z) : BT_OK;
  if (status != BT_OK) return status;
  double best = image->absolute ? median(image, answer->z, answer->slope) : mean(image, answer->slope);
  if (image->delta > 0) best = robust_level(image, best, answer->slope);
  const double level = bt_clamp(best, image->low, image->high);
  const double borne = level != best || image->delta > 0 ? slopes_at(image, level, answer->slope) : 0;
  for (size_t i = 0; i < n; i++) answer->z[i] = level;
  *limit = 1 / drain(image, answer->slope, borne, answer->tension);
  return BT_OK;
}

double bt_image_roughness(const bt_image *image) {
  double sum = 0, count = 0, last = 0;
  for (size_t i = 0; i < image->rows * image->cols; i++)
    if (image->weight[i] > 0) {
      sum += count++ > 0 ? fabs(image->target[i] - last) : 0;
      last = image->target[i];
    }
  return sum / count;
}
