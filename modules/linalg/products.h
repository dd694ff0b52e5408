/* The inner loops of linalg that gain from the vector unit. */
#ifndef BT_PRODUCTS_H
#define BT_PRODUCTS_H

#include "base/simd.h"
#include "linalg/sparse.h"
#include "linalg/stencil.h"

enum { BT_BLOCK_WIDTH = 64 };

/* An extended vector is a matrix of two columns: entry i is their unevaluated sum, good to about 30 digits.
 */
typedef struct {
  /* y += A x, or A'x, for extended x and y */
  void (*dense_extended)(const bt_array *A, bool transpose, const bt_array *x, bt_array *y);
  void (*sparse_extended)(const bt_sparse *A, bool transpose, const bt_array *x, bt_array *y);
  void (*stencil_extended)(const bt_stencil *S, const bt_array *x, bt_array *y);
  /* x_i *= factor w_i for extended x; w may be NULL */
  void (*scale_extended)(bt_array *x, double factor, const double *w);
  /* The lower triangle of G, p by p, gains X'diag(w)X for `count` rows of A from `first` on. w may be NULL.
   * `room` is aligned, and holds (count + 16) (p + 12) numbers. */
  void (*add_gram)(const bt_array *A, const double *w, size_t first, size_t count, double *room, double *G);
  /* sums += weight a a', where a has the `count` values at their places, which are below `used` */
  void (*add_outer)(const double *value, const uint8_t *place, size_t count, size_t used, double weight,
                    double sums[][BT_BLOCK_WIDTH]);
  /* y = A x, and y += A'x */
  void (*gather)(const bt_sparse *A, const double *x, double *y);
  void (*scatter)(const bt_sparse *A, const double *x, double *y);
  /* H += factor A' diag(w) B, for H stored by columns `lead` apart; w may be NULL */
  void (*cross)(const bt_sparse *A, const bt_sparse *B, const double *w, double factor, double *H,
                size_t lead);
  /* Overwrites the top of A, whose columns are `lead` apart, with as many rows as its rank and the same Gram
   * matrix, and returns their number. The height is a multiple of 16. `room` holds (width + 2) width numbers.
   */
  size_t (*triangulate)(double *A, size_t height, size_t width, size_t lead, double *room);
  /* The trace of (L L')^-1 for a band L. `window` is (L->rows + 8)^2 zeros. */
  double (*band_inverse_trace)(const bt_array *L, double *window);
} bt_product_loops;

BT_SIMD_DECLARE(bt_product_loops, bt_products);

#endif
