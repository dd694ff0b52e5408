/* Radial functions G(|x - y|), their matrices and their sums. Sites are arrays with a row per site. */
#ifndef BT_KERNEL_H
#define BT_KERNEL_H

#include "base/array.h"
#include "base/simd.h"
#include "base/sizes.h"
#include "base/status.h"

typedef struct bt_kernel bt_kernel;

/* Overwrites n squared distances with a function of them. The buffer is padded to a multiple of 8. */
typedef void bt_profile_function(const bt_kernel *kernel, double *squares, size_t n);

typedef struct {
  const char *name;
  bt_profile_function *value; /* G(r) */
  bt_profile_function *slope; /* G'(r) / r, finite at r = 0 */
  /* (1/r d/dr)^j G for j from 2 on, and 0 at r = 0 where it is singular; NULL where G has a cusp. */
  void (*higher)(const bt_kernel *kernel, int j, double *squares, size_t n);
} bt_profile;

struct bt_kernel {
  const bt_profile *profile;
  double rate; /* 1 / width^2 */
  int power;   /* of a polyharmonic kernel */
};

/* The profile of that name on the current vector unit, or NULL. */
const bt_profile *bt_find_profile(const char *name);

/* out[i] = G(r[i]) */
void bt_kernel_values(const bt_kernel *kernel, const double *r, size_t n, double *out);

/* out[i - first] = G(|X_i - Y_j|) for the rows i of X from `first` up to `last`. */
void bt_kernel_column(const bt_kernel *kernel, const bt_array *X, size_t first, size_t last,
                      const bt_array *Y, size_t j, double *out);

/* G[i, j] = G(|X_i - Y_j|). With `lower`, only i >= j is written. */
bt_status bt_kernel_matrix(const bt_kernel *kernel, const bt_array *X, const bt_array *Y, bool lower,
                           bt_array *G);

/* out[i] = sum_j c_j G(|X_i - C_j|), or with `gradient` its gradient, a row per site. Many sites and centers
 * in up to three dimensions go through a fast sum: to rounding in the plane, and to about 1e-11 in space. */
bt_status bt_kernel_sum(const bt_kernel *kernel, const bt_array *X, const bt_array *C, const double *c,
                        bool gradient, bt_array *out);

/* A fast multipole method that knows the kernel only by its values. */
typedef struct bt_fast_sum bt_fast_sum;

/* The order of the series that bt_kernel_sum uses in d dimensions. */
static inline int bt_full_order(size_t d) { return d < 3 ? 22 : 16; }

/* Plans about `uses` sums at the finite sites X, in up to three dimensions; neither X nor C is empty. X may
 * be C itself, which halves the direct part but gives no gradient. The plan is to be released even on
 * failure. */
bt_status bt_fast_sum_plan(const bt_kernel *kernel, const bt_array *X, const bt_array *C, int order,
                           double uses, bt_fast_sum **plan);
bt_status bt_fast_sum_apply(const bt_fast_sum *plan, const double *c, bool gradient, bt_array *out);
void bt_fast_sum_release(bt_fast_sum *plan);

/* Continues a pivoted Cholesky factorization G = L L' of a positive definite kernel's matrix on X, from
 * `*rank` columns of L until L is full or no entry of `diagonal`, the diagonal of G - L L', exceeds the
 * tolerance. `pivots` gets each column's site, counting from 1. */
bt_status bt_kernel_low_rank(const bt_kernel *kernel, const bt_array *X, double tolerance, bt_array *L,
                             double *diagonal, double *pivots, size_t *rank);

/* The inner loops, on one vector unit. `site` points at a site's first coordinate; the next is `stride` on.
 */
typedef struct {
  void (*squares)(const bt_array *C, size_t first, size_t n, const double *site, size_t stride, double *out);
  double (*sum)(const bt_kernel *kernel, const bt_array *C, const double *c, const double *site,
                size_t stride);
  void (*gradient)(const bt_kernel *kernel, const bt_array *C, const double *c, const double *site,
                   size_t stride, double *out);
  /* The sum over one chunk of centers, each of which also gets the site's `weight` times G, in `back`. */
  double (*exchange)(const bt_kernel *kernel, const bt_array *C, const double *c, const double *site,
                     double weight, double *back);
} bt_kernel_loops;

/* Distances are taken this many at a time, so that they stay in the first-level cache. */
enum { BT_KERNEL_CHUNK = 512 };

typedef struct {
  const bt_profile *list; /* ends with a null name */
} bt_profile_list;

BT_SIMD_DECLARE(bt_kernel_loops, bt_kernel_loop);
BT_SIMD_DECLARE(bt_profile_list, bt_profiles);

#endif
