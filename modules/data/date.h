/* Dates and times as seconds since 1970 UTC, in the Gregorian calendar. */
#ifndef BT_DATA_DATE_H
#define BT_DATA_DATE_H

#include "data/cell.h"

/* Returns one of the kinds of date, BT_CELL_CLOCK with the seconds since midnight, or BT_CELL_TEXT and leaves
 * the value alone. The reading settles the order of a date's parts. */
bt_cell_kind bt_date_read(bt_span text, unsigned reading, double *value);

/* Writes text that reads back exactly, and returns the end; NULL if there is no such text. `out` has room for
 * BT_DECIMAL_TEXT bytes. A stamp is ISO 8601 in full, 2021-03-04T09:30:00Z. Otherwise it is 2021-03-04
 * 09:30:00, and midnight is left out. */
char *bt_date_write(double seconds, bool is_stamp, char *out);

/* Reads 2021-03-04 or 2021-03-04T09:30:05, the usual forms in large files, and returns its end, or NULL. The
 * text must be padded as for bt_decimal_scan. */
const char *bt_date_scan(const char *p, double *value);

#endif
