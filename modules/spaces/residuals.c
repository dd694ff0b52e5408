#include "spaces/residuals.h"

#include <math.h>

double bt_leftover(const double *r, const double *x, size_t n, size_t fewest, double *sums, size_t *bins) {
  size_t count = 0;
  double best = 0;
  for (size_t i = 0; i < n; i++) {
    if (i == 0 || x[i] != x[i - 1]) sums[count++] = 0;
    sums[count - 1] += r[i];
  }
  for (*bins = 0; count > fewest; count /= 2) {
    double total = 0, squares = 0;
#pragma omp simd reduction(+ : total, squares)
    for (size_t i = 1; i < count; i++) {
      double product = sums[i - 1] * sums[i];
      total += product;
      squares += product * product;
    }
    if (total > best * sqrt(squares) && squares > 0) {
      best = total / sqrt(squares);
      *bins = count;
    }
    for (size_t i = 0; i < count / 2; i++) sums[i] = sums[2 * i] + sums[2 * i + 1];
  }
  return best;
}
