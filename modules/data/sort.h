/* Ordering and grouping of rows. Indices are doubles, from 1, as Lua uses
 * them. */
#ifndef BT_SORT_H
#define BT_SORT_H

#include "base/array.h"
#include "base/status.h"

/* The indices that put x in ascending order; equal values keep theirs, and NaN comes last. */
bt_status bt_order(const double *x, size_t n, double *order);

/* Numbers the distinct rows of X, which has no NaN, in order of first appearance: group[i] is the number of
 * row i, and first[g] the row where group g + 1 first appears. */
bt_status bt_distinct_rows(const bt_array *X, double *group, double *first, size_t *count);

#endif
