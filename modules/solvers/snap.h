#ifndef BT_SNAP_H
#define BT_SNAP_H

#include "linalg/sparse.h"

/* Makes the simplest rows of A z = b hold exactly, where they already hold to rounding: a row with one entry
 * sets its unknown, and one with two opposite entries and b = 0 gives both the same value. `work` holds
 * A->cols. */
void bt_snap(const bt_sparse *A, const double *b, double *z, size_t *work);

#endif
