/* Least squares with a banded matrix, by Givens rotations: no normal equations are formed, so rows whose
 * sizes differ by many orders keep their digits. Where they are well conditioned, band_normal.c is quicker. A
 * band R has a column per row of the upper triangle: R[j, j
 * + k] is its entry (k, j). That is also LAPACK's layout for the lower triangle R'. */
#ifndef BT_BAND_H
#define BT_BAND_H

#include "linalg/sparse.h"
#include "linalg/stencil.h"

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

/* H += factor A' diag(w) A, for a symmetric band H in the same layout; w may be NULL. */
void bt_band_add_gram(bt_array *H, const bt_sparse *A, double factor, const double *w);
void bt_band_add_stencil_gram(bt_array *H, const bt_stencil *S, double factor, const double *w);

/* Overwrites H = R'R with R. It gives up, and returns false, as soon as the condition number of H, scaled to
 * a unit diagonal, is seen to be above `most`. `room` holds H->rows (H->rows + 2) numbers. */
bool bt_band_factor_normal(bt_array *H, double most, double *room);

/* log det R'R */
double bt_band_logdet(const bt_array *R);

/* B = R^-1 B, or R^-T B */
void bt_band_solve(const bt_array *R, bool transpose, bt_array *B);

/* out[i] = a (R'R)^-1 a' for each row a of A, in time linear in the sizes. No row spans more than `width`
 * columns, which is at least R->rows. */
bt_status bt_band_forms(const bt_array *R, const bt_sparse *A, size_t width, double *out);

#endif
