/* Kriging of each site from a few others, many such small systems at a time. */
#ifndef BT_LOCAL_H
#define BT_LOCAL_H

#include "kernels/kernel.h"
#include "linalg/sparse.h"

/* P holds the polynomial's columns at the sites. `nugget`, which may be NULL, is added to G's diagonal. */
typedef struct {
  const bt_array *X, *P;
  const double *nugget;
} bt_sites;

typedef struct {
  const bt_kernel *kernel;
  bt_sites known, wanted;
  int degree;            /* of the polynomial */
  const bt_sparse *from; /* which known sites serve each wanted one, as bt_nearest gives them */
  bt_sparse *W;          /* the weights, in rows as long; it may be `from` */
  double *variance;      /* of each prediction's error; infinite where the polynomial is undetermined */
} bt_local_job;

typedef struct {
  /* Does the rows from `first` up to `last`. False without memory. */
  bool (*krige)(const bt_local_job *job, size_t first, size_t last);
} bt_local_loops;

BT_SIMD_DECLARE(bt_local_loops, bt_local);

#endif
