/* Dense factorizations and products. A routine that takes a `corner` works on the square block of its matrix
 * that starts at row and column `corner`. Symmetric matrices are read from their lower triangle. */
#ifndef BT_DENSE_H
#define BT_DENSE_H

#include "base/array.h"
#include "base/sizes.h"
#include "base/status.h"

/* C = op(A) op(B), where op transposes on request. */
void bt_product(const bt_array *A, bool transpose_a, const bt_array *B, bool transpose_b, bt_array *C);

/* G = A' diag(w) A, both triangles. G starts as zeros, and w may be NULL. */
bt_status bt_gram(const bt_array *A, const double *w, bt_array *G);

/* y -= A[:, 0:count] x, where the entries of x are `stride` apart. */
void bt_subtract_columns(const bt_array *A, size_t count, const double *x, size_t stride, double *y);

/* Overwrites the block with L, where L L' = block + shift I. BT_SINGULAR if that is not positive definite. */
bt_status bt_cholesky(bt_array *A, size_t corner, double shift);

/* Overwrites A with L, where L L' = A[order, order] up to `tolerance` on the diagonal; L has `*rank` columns.
 */
bt_status bt_pivoted_cholesky(bt_array *A, double tolerance, int *order, size_t *rank);

/* B = T^-1 B, or T^-T B, for the triangle T in the last B->rows rows and columns of A. */
void bt_solve_triangle(const bt_array *A, bool upper, bool transpose, bt_array *B);

/* Overwrites the block's triangle with its inverse, and gives that inverse's sum of squares. */
bt_status bt_invert_triangle(bt_array *A, size_t corner, bool upper, double *squares);

/* An estimate of the reciprocal condition number of a square triangle. */
bt_status bt_triangle_rcond(const bt_array *A, bool upper, double *rcond);

/* Householder QR in LAPACK's form. If `order` is not NULL, columns are pivoted and it receives them, from 1.
 */
bt_status bt_qr(bt_array *A, double *tau, int *order);

/* B = Q B, or Q'B, on the last V->rows - row rows of B. Q is the product of `count` reflectors that are
 * stored in QR form from V[row, col]. */
bt_status bt_apply_q(const bt_array *V, size_t row, size_t col, const double *tau, size_t count,
                     bool transpose, bt_array *B);

/* Folds `count` rows, stored by columns `stride` apart, into the upper triangle R: R'R gains their Gram
 * matrix. The rows are overwritten. */
bt_status bt_fold_rows(bt_array *R, double *rows, size_t count, size_t stride);

#endif
