/* The cells of a column of text that repeat an earlier one, so that a string is made only once. */
#ifndef BT_DATA_REPEATS_H
#define BT_DATA_REPEATS_H

#include "base/status.h"
#include "data/split.h"

/* The field at a place, counted from the origin. It is empty if the place is NaN. */
bt_field bt_field_at(const bt_dialect *dialect, const char *origin, double place);

/* For each row, an earlier one with the same field, or else itself. Long fields and some others are missed.
 */
bt_status bt_repeats_find(const bt_dialect *dialect, const char *origin, const double *places, size_t rows,
                          size_t *earlier);

#endif
