/* Sums over centers at one site. Coordinates are subtracted before they are squared, which keeps the digits
 * of nearby sites far from the origin. */
#include "base/lanes.h"
#include "kernels/kernel.h"

/* Four vectors at a time share each coordinate's set-up. */
enum { GROUP = 4 };

static void squares(const bt_array *C, size_t first, size_t n, const double *site, size_t stride,
                    double *out) {
  const size_t rows = C->rows, d = C->cols, step = (size_t)GROUP * BT_LANES;
  const double *centers = C->data + first;
  size_t i = 0;
  for (; i + step <= n; i += step) {
    bt_lanes s[GROUP] = {0};
    for (size_t k = 0; k < d; k++)
      for (size_t g = 0; g < GROUP; g++) {
        bt_lanes gap = bt_load(centers + k * rows + i + g * BT_LANES, BT_LANES) - site[k * stride];
        s[g] = bt_fma(gap, gap, s[g]);
      }
    for (size_t g = 0; g < GROUP; g++) bt_store(out + i + g * BT_LANES, BT_LANES, s[g]);
  }
  for (; i < n; i += BT_LANES) {
    bt_lanes s = {0};
    for (size_t k = 0; k < d; k++) {
      bt_lanes gap = bt_load(centers + k * rows + i, n - i) - site[k * stride];
      s = bt_fma(gap, gap, s);
    }
    bt_store(out + i, BT_LANES, bt_select(bt_lane_numbers() < (double)(n - i), s, bt_splat(0)));
  }
}

static size_t chunk_at(size_t first, size_t n) {
  return n - first < BT_KERNEL_CHUNK ? n - first : BT_KERNEL_CHUNK;
}

static double sum(const bt_kernel *kernel, const bt_array *C, const double *c, const double *site,
                  size_t stride) {
  _Alignas(64) double G[BT_KERNEL_CHUNK];
  bt_lanes total = {0};
  for (size_t first = 0; first < C->rows; first += BT_KERNEL_CHUNK) {
    size_t n = chunk_at(first, C->rows);
    squares(C, first, n, site, stride, G);
    kernel->profile->value(kernel, G, n);
    bt_lanes part = {0};
    for (size_t i = 0; i < n; i += BT_LANES) part += bt_load(G + i, BT_LANES) * bt_load(c + first + i, n - i);
    total += part;
  }
  return bt_total(total);
}

static void gradient(const bt_kernel *kernel, const bt_array *C, const double *c, const double *site,
                     size_t stride, double *out) {
  _Alignas(64) double slope[BT_KERNEL_CHUNK];
  for (size_t k = 0; k < C->cols; k++) out[k * stride] = 0;
  for (size_t first = 0; first < C->rows; first += BT_KERNEL_CHUNK) {
    size_t n = chunk_at(first, C->rows);
    squares(C, first, n, site, stride, slope);
    kernel->profile->slope(kernel, slope, n);
    for (size_t k = 0; k < C->cols; k++) {
      bt_lanes part = {0};
      for (size_t i = 0; i < n; i += BT_LANES) {
        bt_lanes gap = site[k * stride] - bt_load(bt_column(C, k) + first + i, n - i);
        part += gap * bt_load(slope + i, BT_LANES) * bt_load(c + first + i, n - i);
      }
      out[k * stride] += bt_total(part);
    }
  }
}

static double exchange(const bt_kernel *kernel, const bt_array *C, const double *c, const double *site,
                       double weight, double *back) {
  _Alignas(64) double G[BT_KERNEL_CHUNK];
  const size_t n = C->rows;
  squares(C, 0, n, site, 1, G);
  kernel->profile->value(kernel, G, n);
  bt_lanes total[2] = {0};
  for (size_t i = 0; i < n; i += BT_LANES) {
    const bt_lanes g = bt_load(G + i, BT_LANES), other = total[1];
    total[1] = bt_fma(g, bt_load(c + i, n - i), total[0]); /* two sums in turn hide each other's latency */
    total[0] = other;
    bt_store(back + i, BT_LANES, bt_fma(g, bt_splat(weight), bt_load(back + i, BT_LANES)));
  }
  return bt_total(total[0] + total[1]);
}

const bt_kernel_loops BT_SIMD_NAME(bt_kernel_loop) = {squares, sum, gradient, exchange};
