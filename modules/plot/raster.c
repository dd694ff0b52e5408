#include "plot/raster.h"

#include <math.h>

static size_t cell_of(double at, size_t cells) { return at < 1 ? (size_t)(at * (double)cells) : cells - 1; }

static void count(bt_array *counts, double x, double y) {
  if (x >= 0 && x <= 1 && y >= 0 && y <= 1)
    bt_column(counts, cell_of(y, counts->cols))[cell_of(x, counts->rows)]++;
}

void bt_raster_points(const double *x, const double *y, size_t n, bt_array *counts) {
  for (size_t i = 0; i < n; i++) count(counts, x[i], y[i]);
}

/* Narrows [first, last] to the t for which from + t * step lies in [0, 1]. */
static void clip(double from, double step, double *first, double *last) {
  if (step == 0) return;
  *first = fmax(*first, ((step > 0 ? 0 : 1) - from) / step);
  *last = fmin(*last, ((step > 0 ? 1 : 0) - from) / step);
}

bt_status bt_raster_line(const double *x, const double *y, size_t n, bt_array *counts) {
  for (size_t i = 1; i < n && !bt_interrupted; i++) {
    double dx = x[i] - x[i - 1], dy = y[i] - y[i - 1], first = 0, last = 1;
    clip(x[i - 1], dx, &first, &last);
    clip(y[i - 1], dy, &first, &last);
    if (!isfinite(dx + dy) || first > last) continue;
    double cells = (last - first) * fmax(fabs(dx) * (double)counts->rows, fabs(dy) * (double)counts->cols);
    size_t steps = 1 + (size_t)fmin(cells, (double)(counts->rows + counts->cols));
    double stride = (last - first) / (double)steps;
    for (size_t k = 0; k < steps; k++) {
      double t = first + stride * (double)k;
      count(counts, x[i - 1] + t * dx, y[i - 1] + t * dy);
    }
  }
  return bt_poll();
}

/* The strips beside the panel count as one on each side, and absent points as another. */
static double strip_of(double x, double y, size_t strips) {
  return isfinite(x + y) ? floor(fmin(fmax(x * (double)strips, -1), (double)strips + 1)) : -2;
}

size_t bt_raster_outline(const double *x, const double *y, size_t n, size_t strips, double *kept) {
  size_t total = 0;
  for (size_t first = 0, end = 0; first < n; first = end) {
    double strip = strip_of(x[first], y[first], strips);
    size_t low = first, high = first;
    for (end = first + 1; end < n && strip_of(x[end], y[end], strips) == strip; end++) {
      if (y[end] < y[low]) low = end;
      if (y[end] > y[high]) high = end;
    }
    size_t picks[] = {first, low < high ? low : high, low < high ? high : low, end - 1};
    for (size_t k = 0; k < 4; k++)
      if (k == 0 || picks[k] != picks[k - 1]) kept[total++] = (double)picks[k] + 1;
  }
  return total;
}
