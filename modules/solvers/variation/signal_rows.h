/* Reads the rows of a loss or a penalty as terms on single entries of the unknown, or on its
 * differences. Each routine returns false, with its output undefined, if the rows are not of that form. */
#ifndef BT_SIGNAL_ROWS_H
#define BT_SIGNAL_ROWS_H

#include "linalg/sparse.h"

/* Rows of the residual A z - b; the weights may be NULL for all 1. */
typedef struct {
  const bt_sparse *A;
  const double *b, *weights;
  bool absolute; /* or squared */
} bt_term_rows;

/* A row's dual is its `gain` times the slope of the term at its `place`, which counts from 1. A term's
 * `weight` is the sum over its rows, and 0 if it has none. */
typedef struct {
  double *place, *gain, *weight;
} bt_gathered;

/* A term for each entry, with the weighted mean of its rows' targets. Sets `*repeated` if some term has
 * several rows. */
bool bt_gather_entries(const bt_term_rows *rows, const bt_gathered *out, double *target, bool *repeated);

/* A term for each difference of that order; none may be left out or have a target. */
bool bt_gather_differences(const bt_term_rows *rows, size_t order, const bt_gathered *out);

#endif
