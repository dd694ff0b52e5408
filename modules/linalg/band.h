/* Least squares with a banded matrix, by Givens rotations: no normal equations are formed, so rows whose
 * sizes differ by many orders keep their digits. A band R has a column per row of the upper triangle: R[j, j
 * + k] is its entry (k, j). That is also LAPACK's layout for the lower triangle R'. */
#ifndef BT_BAND_H
#define BT_BAND_H

#include "linalg/sparse.h"

/* Factors diag(scale) [A B] = Q [R top; 0 rest], with rest upper triangular; scale may be NULL. No row of A
 * spans more than R->rows columns. `top` is stored transposed. R, top and rest start as zeros. */
bt_status bt_band_qr(const bt_sparse *A, const bt_array *B, const double *scale, bt_array *R, bt_array *top,
                     bt_array *rest);

/* B = R^-1 B, or R^-T B */
void bt_band_solve(const bt_array *R, bool transpose, bt_array *B);

/* out[i] = a (R'R)^-1 a' for each row a of A, in time linear in the sizes. No row spans more than `width`
 * columns, which is at least R->rows. */
bt_status bt_band_forms(const bt_array *R, const bt_sparse *A, size_t width, double *out);

#endif
