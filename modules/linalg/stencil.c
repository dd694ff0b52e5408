#include "linalg/stencil.h"

#include <string.h>

#include "data/elementwise.h"

/* Rows whose results stay in the nearest cache while each tap is added; products that are worth threads. */
enum { STRETCH = 1024, THREADED = 1 << 17 };

bt_stencil bt_stencil_transpose(const bt_stencil *S, double *taps) {
  for (size_t k = 0; k < S->count; k++) taps[k] = S->taps[S->count - 1 - k];
  return (bt_stencil){S->cols, S->rows, S->count, 1 - S->shift - (ptrdiff_t)S->count, taps};
}

size_t bt_stencil_entries(const bt_stencil *S) {
  size_t entries = 0;
  for (size_t k = 0; k < S->count; k++) {
    const bt_span rows = bt_tap_rows(S, k, (bt_span){0, S->rows});
    entries += rows.last - rows.first;
  }
  return entries;
}

void bt_stencil_store(const bt_stencil *S, bt_sparse *out) {
  size_t at = 0;
  for (size_t i = 0; i < S->rows; i++) {
    for (size_t k = 0; k < S->count; k++) {
      const size_t column = bt_tap_column(S, k, i); /* one before the first wraps, and so fails the test */
      if (column >= S->cols) continue;
      out->column[at] = (int32_t)column;
      out->value[at++] = S->taps[k];
    }
    out->start[i + 1] = at;
  }
  out->run = S->rows > 0 && bt_stencil_whole(S) ? S->count : 0;
}

void bt_stencil_apply(const bt_stencil *S, const double *x, double factor, const double *b, double *y) {
  const bt_each_kernels *kernels = BT_SIMD(bt_each_table);
  double ones[STRETCH];
  for (size_t i = 0; !x && i < bt_min(STRETCH, S->rows); i++) ones[i] = 1;
#pragma omp parallel for if (S->rows * S->count > THREADED)
  for (size_t first = 0; first < S->rows; first += STRETCH) {
    const bt_span stretch = {first, bt_min(first + STRETCH, S->rows)};
    double sum[STRETCH] = {0};
    if (b) kernels->add_multiple(factor, b + first, stretch.last - first, sum);
    for (size_t k = 0; k < S->count; k++) {
      const bt_span rows = bt_tap_rows(S, k, stretch);
      if (rows.first == rows.last) continue;
      const double *from = x ? x + bt_tap_column(S, k, rows.first) : ones;
      kernels->add_multiple(S->taps[k], from, rows.last - rows.first, sum + (rows.first - first));
    }
    memcpy(y + first, sum, (stretch.last - first) * sizeof *y);
  }
}
