/* Arrays made from others. The caller checks the shapes and supplies `out`, which overlaps no input. */
#ifndef BT_DATA_ARRANGE_H
#define BT_DATA_ARRANGE_H

#include "base/array.h"
#include "base/status.h"

/* Evenly spaced values, or values in constant ratio, with exactly these ends. */
void bt_array_linspace(double first, double last, bt_array *out);
void bt_array_geomspace(double first, double last, bt_array *out);

/* Fills out[0..n) with each value of the axis `run` times over, again and again. */
void bt_array_cycle(const bt_array *axis, size_t run, size_t n, double *out);

void bt_array_transpose(const bt_array *a, bt_array *out);

/* The rows from `first` on, counted from 0. */
void bt_array_slice(const bt_array *a, size_t first, bt_array *out);

/* The rows with these numbers, counted from 1. */
void bt_array_take(const bt_array *a, const double *rows, bt_array *out);

/* Differences down each column, of order a->rows - out->rows. `work` holds a->rows values. */
bt_status bt_array_diff(const bt_array *a, double *work, bt_array *out);

/* Convolution with centred taps of odd sizes; `a` is zero beyond its edges. */
bt_status bt_array_convolve(const bt_array *a, const bt_array *taps, bt_array *out);

/* The matrix product. No size exceeds INT_MAX. */
void bt_array_product(const bt_array *a, const bt_array *b, bt_array *out);

#endif
