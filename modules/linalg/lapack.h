/* What the callers of the BLAS and LAPACK share. */
#ifndef BT_LAPACK_H
#define BT_LAPACK_H

#include <cblas.h>
#include <lapack.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/threads.h"

/* A leading dimension, which must be at least 1 even for an empty matrix. */
static inline int bt_lead(const bt_array *A) { return A->rows ? (int)A->rows : 1; }

static inline double *bt_at(const bt_array *A, size_t i, size_t j) { return A->data + i + j * A->rows; }

static inline double *bt_scratch(size_t count) { return malloc((count + 1) * sizeof(double)); }

#endif
