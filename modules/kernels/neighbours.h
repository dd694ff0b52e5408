/* Orders and neighbours of scattered sites in up to three dimensions, by k-d trees. */
#ifndef BT_NEIGHBOURS_H
#define BT_NEIGHBOURS_H

#include "linalg/sparse.h"

enum { BT_MOST_NEIGHBOURS = 256, BT_MOST_LEVELS = 4096 };

/* Lists the rows of X from coarse to fine, counting from 1, after the `given` ones that `order` starts with.
 * Each level takes sites that keep some distance from all before them; `ends` gets the count after each. */
bt_status bt_coarse_to_fine(const bt_array *X, size_t given, double *order, double *ends, size_t *levels);

/* Fills each row of W, which has `count` + `anchors` entries, with the first `anchors` rows of C and the
 * `count` others that are nearest that row of X. If X is C, only earlier rows are taken. An entry's value is
 * 1, or 0 where there were too few. */
bt_status bt_nearest(const bt_array *C, const bt_array *X, size_t count, size_t anchors, bt_sparse *W);

#endif
