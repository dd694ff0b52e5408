#include "data/reduce.h"
#include "base/lanes.h"

/* Independent running results, enough to hide the latency of one operation. */
#define CHAINS ((size_t)4)

typedef enum { VALUES, PRODUCTS, MAGNITUDES, PLAIN_SQUARES, POWERS } form;

BT_INLINE bt_lanes term(form kind, const bt_reduce_terms *terms, size_t i, size_t count) {
  bt_lanes x = bt_load(terms->x + i, count);
  if (kind == VALUES) return x;
  if (kind == PRODUCTS) return x * bt_load(terms->y + i, count);
  if (kind == MAGNITUDES) return bt_magnitude(x * bt_load(terms->y + i, count));
  x -= terms->center;
  if (kind == PLAIN_SQUARES) return x * x;
  if (terms->unit != 1) x /= terms->unit;
  x = bt_magnitude(x);
  if (terms->p == 1) return x;
  if (terms->p == 2) return x * x;
  return BT_SLEEF(pow, u10)(x, bt_splat(terms->p));
}

BT_INLINE void two_sum(bt_lanes *sum, bt_lanes *error, bt_lanes addend) {
  bt_lanes next = *sum + addend, taken = next - *sum;
  *error += (*sum - (next - taken)) + (addend - taken);
  *sum = next;
}

BT_INLINE bt_reduce_total total_of(form kind, const bt_reduce_terms *terms, size_t i, size_t end) {
  bt_lanes sum[CHAINS] = {0}, error[CHAINS] = {0};
  bt_reduce_total total = {0, 0};
  if (i + CHAINS * BT_LANES <= end) {
    for (; i + CHAINS * BT_LANES <= end; i += CHAINS * BT_LANES)
      for (size_t c = 0; c < CHAINS; c++)
        two_sum(&sum[c], &error[c], term(kind, terms, i + c * BT_LANES, BT_LANES));
    for (size_t c = 1; c < CHAINS; c++) two_sum(&sum[0], &error[0], sum[c]);
    for (size_t c = 0; c < CHAINS; c++) total.error += bt_total(error[c]);
    for (size_t lane = 0; lane < BT_LANES; lane++) bt_reduce_add(&total, sum[0][lane]);
  }
  for (; i < end; i += BT_LANES) {
    bt_lanes rest = term(kind, terms, i, end - i);
    for (size_t lane = 0; lane < BT_LANES && i + lane < end; lane++) bt_reduce_add(&total, rest[lane]);
  }
  return total;
}

static bt_reduce_total total(const bt_reduce_terms *terms, size_t start, size_t end) {
  if (terms->kind == BT_TERMS_VALUES) return total_of(VALUES, terms, start, end);
  if (terms->kind == BT_TERMS_PRODUCTS) return total_of(PRODUCTS, terms, start, end);
  if (terms->kind == BT_TERMS_MAGNITUDES) return total_of(MAGNITUDES, terms, start, end);
  if (terms->p == 2 && terms->unit == 1) return total_of(PLAIN_SQUARES, terms, start, end);
  return total_of(POWERS, terms, start, end);
}

static void widen(bt_reduce_range *range, double x) {
  if (x < range->low || isnan(x)) range->low = x;
  if (x > range->high || isnan(x)) range->high = x;
}

static bt_reduce_range range(const double *x, size_t n) {
  bt_lanes low[CHAINS], high[CHAINS];
  bt_mask missing = {0};
  for (size_t c = 0; c < CHAINS; c++) low[c] = high[c] = bt_splat(x[0]);
  size_t i = 0;
  for (; i + CHAINS * BT_LANES <= n; i += CHAINS * BT_LANES)
    for (size_t c = 0; c < CHAINS; c++) {
      bt_lanes v = bt_load(x + i + c * BT_LANES, BT_LANES);
      low[c] = bt_select(v < low[c], v, low[c]);
      high[c] = bt_select(v > high[c], v, high[c]);
      missing |= v != v; /* NOLINT(misc-redundant-expression): the test for NaN */
    }
  bt_reduce_range result = {x[0], x[0]};
  for (size_t k = 0; i > 0 && k < CHAINS * BT_LANES; k++) {
    widen(&result, missing[k % BT_LANES] ? NAN : low[k / BT_LANES][k % BT_LANES]);
    widen(&result, high[k / BT_LANES][k % BT_LANES]);
  }
  for (; i < n; i++) widen(&result, x[i]);
  return result;
}

static double largest_share(const double *x, const double *sizes, size_t n) {
  bt_lanes most = {0};
  for (size_t i = 0; i < n; i += BT_LANES) {
    const bt_lanes size = bt_load(sizes + i, n - i);
    const bt_lanes share = bt_magnitude(bt_load(x + i, n - i)) / bt_select(size == 0, bt_splat(1), size);
    most = bt_select((share > most) | (share != share), share, most); /* NOLINT(misc-redundant-expression) */
  }
  bt_reduce_range result = {0, 0};
  for (size_t lane = 0; lane < BT_LANES; lane++) widen(&result, most[lane]);
  return result.high;
}

const bt_reduce_kernels BT_SIMD_NAME(bt_reduce_table) = {total, range, largest_share};
