#include "data/arrange.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "base/threads.h"
#include "data/elementwise.h"

enum { TILE = 32, STRIP = 1024, THREADED = 1 << 17 };

static void set_ends(double first, double last, bt_array *out) {
  if (out->rows == 0) return;
  out->data[out->rows - 1] = last;
  out->data[0] = first;
}

/* Multiplying before dividing makes the points of [0, 1] the nearest doubles: 0.3, not 0.30000000000000004.
 */
void bt_array_linspace(double first, double last, bt_array *out) {
  double steps = (double)out->rows - 1, span = last - first, *x = out->data;
  if (isfinite(span * steps)) {
#pragma omp parallel for simd if (parallel : out->rows >= THREADED)
    for (ptrdiff_t i = 1; i < (ptrdiff_t)out->rows; i++) x[i] = first + (double)i * span / steps;
  } else {
    for (size_t i = 1; i < out->rows; i++)
      x[i] = first * (1 - (double)i / steps) + last * ((double)i / steps);
  }
  set_ends(first, last, out);
}

/* Base 10, so that whole decades come out exact. */
void bt_array_geomspace(double first, double last, bt_array *out) {
  bt_array_linspace(log10(fabs(first)), log10(fabs(last)), out);
  for (size_t i = 0; i < out->rows; i++) out->data[i] = copysign(pow(10, out->data[i]), first);
  set_ends(first, last, out);
}

void bt_array_cycle(const bt_array *axis, size_t run, size_t n, double *out) {
  for (const double *end = out + n; out < end;)
    for (size_t i = 0; i < axis->rows; i++)
      for (size_t k = 0; k < run; k++) *out++ = axis->data[i];
}

void bt_array_transpose(const bt_array *a, bt_array *out) {
  size_t rows = a->rows, cols = a->cols;
#pragma omp parallel for collapse(2) if (rows * cols >= THREADED)
  for (size_t top = 0; top < rows; top += TILE)
    for (size_t left = 0; left < cols; left += TILE)
      for (size_t i = top; i < bt_min(top + TILE, rows); i++)
        for (size_t j = left; j < bt_min(left + TILE, cols); j++)
          out->data[j + i * cols] = a->data[i + j * rows];
}

void bt_array_slice(const bt_array *a, size_t first, bt_array *out) {
  for (size_t j = 0; j < a->cols; j++)
    memcpy(bt_column(out, j), bt_column(a, j) + first, out->rows * sizeof(double));
}

static void take_rows(const bt_array *a, const double *rows, size_t first, size_t last, bt_array *out) {
  for (size_t j = 0; j < a->cols; j++) {
    const double *from = bt_column(a, j);
    double *to = bt_column(out, j);
    for (size_t i = first; i < last; i++) to[i] = from[(ptrdiff_t)rows[i] - 1];
  }
}

void bt_array_take(const bt_array *a, const double *rows, bt_array *out) {
  enum { STRETCH = 32768 };
  if (out->rows <= (size_t)2 * STRETCH) return take_rows(a, rows, 0, out->rows, out);
#pragma omp parallel for
  for (size_t first = 0; first < out->rows; first += STRETCH)
    take_rows(a, rows, first, bt_min(first + STRETCH, out->rows), out);
}

bt_status bt_array_diff(const bt_array *a, double *work, bt_array *out) {
  if (out->rows == a->rows) bt_array_slice(a, 0, out);
  for (size_t j = 0; j < a->cols && out->rows > 0; j++) {
    const double *from = bt_column(a, j);
    for (size_t n = a->rows - 1; n >= out->rows; n--) {
      double *to = n == out->rows ? bt_column(out, j) : work;
      /* In place this must run forwards on one thread, so it calls the kernel itself. */
      BT_SIMD(bt_each_table)
          ->apply(BT_EACH_SUBTRACT, (bt_each_operand){from + 1, false}, (bt_each_operand){from, false}, n,
                  to);
      from = to;
      if (bt_interrupted) return BT_INTERRUPTED;
    }
  }
  return BT_OK;
}

/* out[i] += sum_k taps[k] x[i + count/2 - k], for i in [start, end). */
static void convolve_strip(const double *x, size_t n, const double *taps, size_t count, size_t start,
                           size_t end, double *out) {
  const bt_each_kernels *kernels = BT_SIMD(bt_each_table);
  size_t half = count / 2;
  for (size_t k = 0; k < count && k < n + half; k++) {
    size_t from = k > half + start ? k - half : start, to = n + k > half ? bt_min(end, n + k - half) : 0;
    if (from < to) kernels->add_multiple(taps[k], x + (from + half - k), to - from, out + from);
  }
}

bt_status bt_array_convolve(const bt_array *a, const bt_array *taps, bt_array *out) {
  size_t rows = a->rows, cols = a->cols, half = taps->cols / 2;
#pragma omp parallel for collapse(2) if ((double)bt_count(a) * (double)bt_count(taps) >= 4 * THREADED)
  for (size_t j = 0; j < cols; j++)
    for (size_t start = 0; start < rows; start += STRIP) {
      size_t end = bt_min(start + STRIP, rows);
      memset(bt_column(out, j) + start, 0, (end - start) * sizeof(double));
      for (size_t k = 0; k < taps->cols && k <= j + half && !bt_interrupted; k++)
        if (j + half - k < cols)
          convolve_strip(bt_column(a, j + half - k), rows, bt_column(taps, k), taps->rows, start, end,
                         bt_column(out, j));
    }
  return bt_interrupted ? BT_INTERRUPTED : BT_OK;
}

void bt_array_product(const bt_array *a, const bt_array *b, bt_array *out) {
  BT_THREADS_FOR(bt_work(a->rows, a->cols, b->cols + 8));
  int m = (int)a->rows, k = (int)a->cols, n = (int)b->cols;
  if (k == 0 || n == 1) memset(out->data, 0, bt_count(out) * sizeof(double));
  if (m == 0 || k == 0 || n == 0) return;
  if (n == 1)
    cblas_dgemv(CblasColMajor, CblasNoTrans, m, k, 1, a->data, m, b->data, 1, 1, out->data, 1);
  else
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a->data, m, b->data, k, 0, out->data,
                m);
}
