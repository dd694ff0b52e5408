/* Orthogonal reductions of a symmetric matrix, in place in its lower triangle, and the shifted band matrices
 * T + lambda I that they leave. A band has a column per column of T, with the diagonal in its first row. */
#ifndef BT_SYMMETRIC_H
#define BT_SYMMETRIC_H

#include "base/array.h"
#include "base/sizes.h"
#include "base/status.h"

/* A = D A D for the diagonal matrix of d. */
void bt_scale_symmetric(bt_array *A, const double *d);

/* A = Q'A Q, for Q the product of the first `count` reflectors of V, which is in QR form. */
bt_status bt_reflect_symmetric(bt_array *A, const bt_array *V, const double *tau, size_t count);

/* Reduces the block from A[corner, corner] to Q T Q' with T the band, of width band->rows - 1. The reflectors
 * stay in A, in QR form from A[corner + width, corner]. */
bt_status bt_reduce_to_band(bt_array *A, size_t corner, bt_array *band, double *tau);

/* After a reduction to width 1, overwrites A with diag(I, Q). */
bt_status bt_form_q(bt_array *A, size_t corner, const double *tau);

/* Overwrites the block with its eigenvectors; the eigenvalues ascend. */
bt_status bt_eigenvectors(bt_array *A, size_t corner, double *values);

/* Overwrites the band with the Cholesky factor of T + shift I. */
bt_status bt_band_cholesky(bt_array *band, double shift);

/* The trace of (L L')^-1, by Takahashi's recurrence. */
bt_status bt_band_inverse_trace(const bt_array *L, double *trace);

/* out[i] = |L^-1 q|^2 for a factor L of width 1, where q is the last L->cols entries of row i of Q. */
void bt_tridiagonal_forms(const bt_array *L, const bt_array *Q, double *out);

#endif
