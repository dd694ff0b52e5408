/* Sparse Cholesky factors P H P' = L L', by CHOLMOD, and the entries of H^-1 on the pattern of L. */
#ifndef BT_CHOLMOD_H
#define BT_CHOLMOD_H

#include "linalg/sparse.h"

typedef struct bt_sparse_factor bt_sparse_factor;

/* Orders and analyzes the pattern of the symmetric H: as given, or by minimum degree if that fills in less.
 */
bt_status bt_sparse_analyze(const bt_sparse *H, bt_sparse_factor **factor);

void bt_sparse_release(bt_sparse_factor *factor);

size_t bt_sparse_size(const bt_sparse_factor *factor);

/* What L will occupy. */
double bt_sparse_bytes(const bt_sparse_factor *factor);

/* The floating-point operations of one factorization. */
double bt_sparse_operations(const bt_sparse_factor *factor);

/* Factors a matrix of the analyzed pattern. `pivots` receives L's diagonal, in H's order. */
bt_status bt_sparse_factorize(bt_sparse_factor *factor, const bt_sparse *H, double *pivots);

/* out = L^-1 P B or, going `back`, P'L^-T B. */
bt_status bt_sparse_solve(bt_sparse_factor *factor, const bt_array *B, bool back, bt_array *out);

/* Computes the inverse's entries, unless this factorization already has them. */
bt_status bt_sparse_invert(bt_sparse_factor *factor);

/* out[i] = a H^-1 a' for each row a of A. False if an entry that this needs has not been computed. */
bool bt_sparse_forms(const bt_sparse_factor *factor, const bt_sparse *A, double *out);

/* The trace of H^-1 G, for a symmetric G within H's pattern. The inverse has been computed. */
double bt_sparse_trace(const bt_sparse_factor *factor, const bt_sparse *G);

#endif
