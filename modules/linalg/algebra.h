/* The dense algebra behind the methods of an array. Each routine overwrites `a`, whose entries are finite and
 * whose sides lie between 1 and INT_MAX. */
#ifndef BT_LINALG_ALGEBRA_H
#define BT_LINALG_ALGEBRA_H

#include "base/array.h"
#include "base/status.h"

/* Solves A x = b: by least squares if A is tall, with the least norm if it is wide. `b` has max(rows, cols)
 * rows, with the right-hand sides at its top on entry and the solutions there on return. BT_SINGULAR means
 * that A lacks full rank even after scaling. */
bt_status bt_algebra_solve(bt_array *a, bt_array *b);

/* A = U diag(s) Vt, thin, with s descending. u and vt are both NULL for the values alone. */
bt_status bt_algebra_svd(bt_array *a, double *u, double *s, double *vt);

/* Whether LAPACK's integers can count the working space of that. */
bool bt_algebra_svd_fits(size_t rows, size_t cols, bool vectors);

/* Whether the square matrix equals its transpose, up to rounding. */
bool bt_algebra_is_symmetric(const bt_array *a);

/* The eigenvalues of a symmetric matrix, ascending. */
bt_status bt_algebra_eigenvalues(bt_array *a, double *values);

#endif
