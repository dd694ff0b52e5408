/* The normal equations of a band, and their Cholesky factor. */
#include <math.h>

#include "linalg/band.h"

/* Columns of H that stay in the nearest cache while each pair of taps is added; those that are worth threads.
 */
enum { STRETCH = 512, THREADED = 50000 };

/* The rows of a cubic spline. Those that start in one column are summed in registers while they follow each
 * other, as they do at sorted sites. */
static void add_cubic_gram(bt_array *H, const bt_sparse *A, double factor, const double *w) {
  for (size_t i = 0; i < A->rows;) {
    const int32_t first = A->column[4 * i];
    double sums[4][4] = {0};
    for (; i < A->rows && A->column[4 * i] == first; i++) {
      const double *a = A->value + 4 * i, weight = w ? factor * w[i] : factor;
#pragma GCC unroll 4
      for (size_t j = 0; j < 4; j++)
#pragma GCC unroll 4
        for (size_t k = j; k < 4; k++) sums[j][k] += weight * a[j] * a[k];
    }
#pragma GCC unroll 4
    for (size_t j = 0; j < 4; j++)
#pragma GCC unroll 4
      for (size_t k = j; k < 4; k++) bt_column(H, (size_t)first + j)[k - j] += sums[j][k];
  }
}

void bt_band_add_gram(bt_array *H, const bt_sparse *A, double factor, const double *w) {
  if (A->run == 4) return add_cubic_gram(H, A, factor, w);
  for (size_t i = 0; i < A->rows; i++)
    for (size_t a = A->start[i]; a < A->start[i + 1]; a++) {
      const double left = (w ? factor * w[i] : factor) * A->value[a];
      double *column = bt_column(H, (size_t)A->column[a]);
      for (size_t b = A->start[i]; b < A->start[i + 1]; b++)
        if (A->column[b] >= A->column[a]) column[A->column[b] - A->column[a]] += left * A->value[b];
    }
}

/* The rows whose tap k lies in some columns. */
static bt_span rows_under(const bt_stencil *S, size_t k, bt_span columns) {
  const ptrdiff_t offset = S->shift + (ptrdiff_t)k, first = (ptrdiff_t)columns.first - offset,
                  last = (ptrdiff_t)columns.last - offset;
  return (bt_span){first > 0 ? (size_t)first : 0, last > 0 ? bt_min((size_t)last, S->rows) : 0};
}

void bt_band_add_stencil_gram(bt_array *H, const bt_stencil *S, double factor, const double *w) {
#pragma omp parallel for if (H->cols > THREADED)
  for (size_t first = 0; first < H->cols; first += STRETCH)
    for (size_t a = 0; a < S->count; a++) {
      const bt_span under = rows_under(S, a, (bt_span){first, bt_min(first + STRETCH, H->cols)});
      for (size_t b = a; b < S->count; b++) {
        const bt_span rows = bt_tap_rows(S, b, under);
        const double product = factor * S->taps[a] * S->taps[b];
        for (size_t i = rows.first; i < rows.last; i++)
          bt_column(H, bt_tap_column(S, a, i))[b - a] += w ? w[i] * product : product;
      }
    }
}

/* Works as L D L', so that no column waits for a square root. Beside it runs the estimate of Cline, Moler,
 * Stewart and Wilkinson (1979): R'u = +-sqrt(diag H), with the signs that make u grow. Its square is about
 * the condition number. */
static inline __attribute__((always_inline)) bool factor(bt_array *H, size_t width, double most,
                                                         double *room) {
  double *taken = room, *pushed = room + width * width,
         *own = pushed + width; /* by earlier columns, from those ahead */
  for (size_t k = 0; k < width * (width + 1); k++) room[k] = 0;
  for (size_t j = 0; j < H->cols; j++) {
    double *h = H->data + j * width;
#pragma GCC unroll 4
    for (size_t k = 0; k < width; k++) own[k] = h[k] - taken[k];
    const double inverse = 1 / own[0], side = pushed[0] + copysign(sqrt(h[0]), pushed[0]);
    if (!(own[0] > 0 && side * side * inverse < most)) return false;
#pragma GCC unroll 4
    for (size_t a = 1; a < width; a++) {
      pushed[a - 1] = pushed[a] - own[a] * inverse * side;
#pragma GCC unroll 4
      for (size_t b = a; b < width; b++)
        taken[(a - 1) * width + b - a] = taken[a * width + b - a] + own[a] * own[b] * inverse;
    }
    const double scale = sqrt(inverse);
#pragma GCC unroll 4
    for (size_t k = 0; k < width; k++) h[k] = own[k] * scale;
  }
  return true;
}

bool bt_band_factor_normal(bt_array *H, double most, double *room) {
  double few[4 * (4 + 2)]; /* for the usual widths, which the compiler then keeps in registers */
  if (H->rows == 3) return factor(H, 3, most, few);
  if (H->rows == 4) return factor(H, 4, most, few);
  return factor(H, H->rows, most, room);
}
