/* Least squares with a banded matrix, by Givens rotations: no normal equations are formed, so rows whose
 * sizes differ by many orders keep their digits. A band R has a column per row of the upper triangle: R[j, j
 * + k] is its entry (k, j). That is also LAPACK's layout for the lower triangle R'. */
#ifndef BT_BAND_H
#define BT_BAND_H

#include "linalg/sparse.h"

/* Factors diag(scale) [A B] = Q [R top; 0 rest], with rest upper triangular; scale may be NULL. No row of A
 * spans more than R->rows columns. `top` is stored transposed. R, top and rest start as zeros.
 *
 * To keep Q, give rows in order of their first column, and `turns`: zeros for each row's R->rows cosines and
 * sines. `left` then receives what is left of each row of B before it is folded into rest. Else both are
 * NULL. */
bt_status bt_band_qr(const bt_sparse *A, const bt_array *B, const double *scale, bt_array *R, bt_array *top,
                     bt_array *rest, double *turns, bt_array *left);

/* Applies those rotations to a vector: forward, `top` starts as zeros and `rows` as the vector, and they end
 * as its part along R and what is left of it. Going `back` undoes that. `starts` are the rows' first columns,
 * from 1. */
void bt_band_turn(const bt_array *turns, const double *starts, bool back, double *top, double *rows);

/* B = R^-1 B, or R^-T B */
void bt_band_solve(const bt_array *R, bool transpose, bt_array *B);

/* out[i] = a (R'R)^-1 a' for each row a of A, in time linear in the sizes. No row spans more than `width`
 * columns, which is at least R->rows. */
bt_status bt_band_forms(const bt_array *R, const bt_sparse *A, size_t width, double *out);

#endif
