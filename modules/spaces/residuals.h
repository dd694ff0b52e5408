#ifndef BT_RESIDUALS_H
#define BT_RESIDUALS_H

#include <stddef.h>

/* Looks for signal left in residuals r at the sorted sites x. They are summed at each distinct site, then in
 * bins of 2, 4, 8, ... sites; at each scale, sum(s_i s_{i+1}) / sqrt(sum((s_i s_{i+1})^2)) is about standard
 * normal for independent noise of any spread. Returns the largest among the scales with more than `fewest`
 * bins, and in `bins` its number of bins. `sums` is scratch for n numbers. */
double bt_leftover(const double *r, const double *x, size_t n, size_t fewest, double *sums, size_t *bins);

#endif
