/* The values of basis functions at sites: a row per site. A site with a NaN gives a row of NaN. */
#ifndef BT_BASES_H
#define BT_BASES_H

#include "linalg/sparse.h"

enum { BT_MAX_SPLINE_ORDER = 8, BT_MAX_GRID_DIMENSION = 3 };

/* Products of Legendre polynomials in (x_k - center_k) / half_k; column j has the degrees in row j of
 * `degrees`. */
typedef struct {
  const bt_array *degrees;
  const double *center, *half;
} bt_polynomials;

/* B + low is the basis, differentiated derivative[k] times along axis k, in extended precision. low may be
 * NULL. */
bt_status bt_polynomial_design(const bt_polynomials *basis, const bt_array *X, const double *derivative,
                               bt_array *B, bt_array *low);

/* out = the coefficients of the monomials with those same degrees, for each column of Z + low. low may be
 * NULL. */
bt_status bt_polynomial_monomials(const bt_polynomials *basis, const bt_array *Z, const bt_array *low,
                                  bt_array *out);

/* 1, sin, cos, sin 2., cos 2., ... of 2 pi x / period, differentiated. */
void bt_fourier_design(const bt_array *x, double period, int derivative, bt_array *B);

/* Splines of degree 2 order - 1 on `count` increasing knots: natural, or periodic if period > 0. Either kind
 * has `count` coefficients. A natural one's are its B-spline coefficients without the order - 1 at each end,
 * which follow from them; it needs count >= max(order, 2). A periodic one needs count >= 2 order knots in [0,
 * period). */
typedef struct {
  const double *knots;
  size_t count;
  int order;
  double period;
} bt_spline;

/* The entries in each row of the design. */
size_t bt_spline_width(const bt_spline *spline);

void bt_spline_design(const bt_spline *spline, const bt_array *x, int derivative, bt_sparse *B);

/* All count + 2 order - 2 B-spline coefficients of a natural spline. */
void bt_spline_expand(const bt_spline *spline, const double *z, double *out);

/* Column j of N holds a natural spline's coefficients for u^j, where u is 0 at the middle knot and spans 2.
 * Centred so, the powers stay apart among the sites even when one lies far from the rest. */
void bt_spline_powers(const bt_spline *spline, bt_array *N);

/* Copies the sorted x to out, without repeats, values within `near` of the last one kept, and values that
 * would leave `reach` consecutive intervals shorter than `span`. The ends stay. Returns how many. */
size_t bt_thin_knots(const double *x, size_t n, double near, size_t reach, double span, double *out);

/* `count` of the n > count increasing values x, ends included, evenly spread in a blend of rank and value. */
void bt_blended_knots(const double *x, size_t n, size_t count, double *out);

typedef struct {
  double from, to;
  size_t points;
  bool periodic;
} bt_axis;

/* Multilinear interpolation between nodes, the first axis running fastest, differentiated along each axis
 * whose order is not 0. A site outside gives a row of NaN. Returns the first such row, from 1, or 0. */
size_t bt_grid_design(const bt_axis *axes, const bt_array *X, const double *orders, bt_sparse *B);

/* x modulo the period, from 0 up to it. */
double bt_wrap(double x, double period);

/* The nodes in nested-dissection order, from 1, for stencils that reach `reach` nodes along an axis. */
void bt_grid_dissection(const bt_axis *axes, size_t dimension, size_t reach, double *order);

/* How many of the rising values are below x. */
size_t bt_count_below(const bt_array *values, double x);

typedef struct {
  const bt_array *low, *high;      /* a row for each box */
  const bt_array *const *breaks;   /* by axis, rising */
  const bt_array *nodes, *weights; /* a rule on [0, 1] */
} bt_boxes;

/* The nodes of a product rule on each piece of each box: how many they are; and they themselves in X, with
 * the weights of each box's mean in a row of W. */
double bt_box_nodes(const bt_boxes *boxes);
void bt_box_rule(const bt_boxes *boxes, bt_array *X, bt_sparse *W);

#endif
