/* Radial functions G(|x - y|), their matrices and their sums. Sites are arrays with a row per site. */
#ifndef BT_KERNEL_H
#define BT_KERNEL_H

#include "base/simd.h"
#include "base/sizes.h"
#include "base/status.h"
#include "data/array.h"

typedef struct bt_kernel bt_kernel;

/* Overwrites n squared distances with a function of them. The buffer is padded to a multiple of 8. */
typedef void bt_profile_function(const bt_kernel *kernel, double *squares, size_t n);

typedef struct {
  const char *name;
  bt_profile_function *value; /* G(r) */
  bt_profile_function *slope; /* G'(r) / r, finite at r = 0 */
  bool tame;                  /* whether it is analytic and grows slowly for complex r, away from 0 */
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

/* out[i] = sum_j c_j G(|X_i - C_j|), or with `gradient` its gradient, a row per site. The result does not
 * depend on the number of threads. */
bt_status bt_kernel_sum(const bt_kernel *kernel, const bt_array *X, const bt_array *C, const double *c,
                        bool gradient, bt_array *out);

/* The same values, to rounding, for many sites in the plane and a tame kernel, in much less than a pair's
 * time for each site and center. The sites are finite. */
bt_status bt_kernel_far_sum(const bt_kernel *kernel, const bt_array *X, const bt_array *C, const double *c,
                            double *out);

/* Continues a pivoted Cholesky factorization G = L L' of a positive definite kernel's matrix on X, from
 * `*rank` columns of L until L is full or no entry of `diagonal`, the diagonal of G - L L', exceeds the
 * tolerance. */
bt_status bt_kernel_low_rank(const bt_kernel *kernel, const bt_array *X, double tolerance, bt_array *L,
                             double *diagonal, size_t *rank);

/* Terms along each axis of a far field's series: they fall by 3 + sqrt(8) each, and so reach rounding. */
enum { BT_SERIES_TERMS = 19 };

/* The inner loops, on one vector unit. `site` points at a site's first coordinate; the next is `stride` on.
 */
typedef struct {
  void (*squares)(const bt_array *C, size_t first, size_t n, const double *site, size_t stride, double *out);
  double (*sum)(const bt_kernel *kernel, const bt_array *C, const double *c, const double *site,
                size_t stride);
  void (*gradient)(const bt_kernel *kernel, const bt_array *C, const double *c, const double *site,
                   size_t stride, double *out);
  /* out[i] += sum_jk series[j][k] T_j(u_i) T_k(v_i), in Chebyshev polynomials */
  void (*add_series)(const double (*series)[BT_SERIES_TERMS], const double *u, const double *v, size_t n,
                     double *out);
} bt_kernel_loops;

/* Distances are taken this many at a time, so that they stay in the first-level cache. */
enum { BT_KERNEL_CHUNK = 512 };

typedef struct {
  const bt_profile *list; /* ends with a null name */
} bt_profile_list;

BT_SIMD_DECLARE(bt_kernel_loops, bt_kernel_loop);
BT_SIMD_DECLARE(bt_profile_list, bt_profiles);

#endif
