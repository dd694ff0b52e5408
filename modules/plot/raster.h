/* Reduces many points to what a picture can show. Coordinates are fractions of the panel, from 0 to 1; a
 * point with a coordinate that is not finite is absent, and breaks a line. */
#ifndef BT_PLOT_RASTER_H
#define BT_PLOT_RASTER_H

#include "base/array.h"
#include "base/status.h"

/* Adds 1 to the cell of each point. x runs down the rows of `counts`. */
void bt_raster_points(const double *x, const double *y, size_t n, bt_array *counts);

/* Adds 1 to each cell that a segment of the line crosses. */
bt_status bt_raster_line(const double *x, const double *y, size_t n, bt_array *counts);

/* Of each run of points within one of `strips` upright strips, keeps the first, lowest, highest and last: at
 * that resolution the line through them is the same. Writes their indices, from 1, and returns their number.
 */
size_t bt_raster_outline(const double *x, const double *y, size_t n, size_t strips, double *kept);

#endif
