/* Chebyshev series of total degree below `order` on a cube, in up to three dimensions, and the translations
 * between them (Fong and Darve, "The black-box fast multipole method", 2009). Terms are listed by degree. */
#ifndef BT_SERIES_H
#define BT_SERIES_H

#include <stdint.h>

#include "kernels/kernel.h"

enum { BT_MAX_ORDER = 24, BT_MAX_TERMS = 1140, BT_SYMMETRIES = 48 };

typedef struct {
  int d, order, terms;
  uint8_t degree[BT_MAX_TERMS][3];
  int16_t term[BT_MAX_ORDER][BT_MAX_ORDER][BT_MAX_ORDER];          /* by its degrees */
  double halve[BT_MAX_ORDER][BT_MAX_ORDER];                        /* T_i((x + 1) / 2) in the T_j(x) */
  double difference[BT_MAX_ORDER][BT_MAX_ORDER][2 * BT_MAX_ORDER]; /* of T_i(x) T_j(y) in T_a((x - y) / 2) */
  /* Under each symmetry of the cube, where a term goes and with what sign. */
  int16_t image[BT_SYMMETRIES][BT_MAX_TERMS];
  float sign[BT_SYMMETRIES][BT_MAX_TERMS];
} bt_series;

/* False if that makes too many terms. */
bool bt_series_init(bt_series *series, int d, int order);

/* Turns an offset into one with descending entries that are not negative; returns the symmetry that does. */
int bt_series_canonical(const bt_series *series, int64_t *offset);

/* Adds a child's moments to its parent's or, going `down`, the parent's field to the child's. Bit k of
 * `corner` is set if the child is the upper half along axis k. */
void bt_series_shift(const bt_series *series, int corner, bool down, const double *from, double *to);

/* From the moments of a cube of that half-width to the field in the cube `offset` widths away: U V', on the
 * leading terms. */
typedef struct {
  double half;
  int64_t offset[3];
  bt_array U, V;
} bt_translation;

typedef enum { BT_FIELD_NONE, BT_FIELD_SMOOTH, BT_FIELD_ROUGH, BT_FIELD_FAILED } bt_field;

/* Whether the kernel between two such cubes is negligible, or a series can follow it. */
bt_field bt_series_probe(const bt_series *series, const bt_kernel *kernel, const bt_translation *where);

/* What the series leaves out between the nearest separate cubes of that half-width. Negative without memory.
 */
double bt_series_error(const bt_series *series, const bt_kernel *kernel, double half);

/* Sets U and V, to that absolute error. They share one block, which U.data owns. */
bool bt_series_translation(const bt_series *series, const bt_kernel *kernel, double error,
                           bt_translation *out);

#endif
