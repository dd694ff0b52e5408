/* Extended sums follow Ogita, Rump and Oishi, "Accurate sum and dot product". */
#include "linalg/products.h"

#include "base/lanes.h"

enum { STRIP = 1024, THREADED_ENTRIES = 100000, SHORT_RESULT = 4096, WAYS = 16, LONG_ROW = 32 };

/* (high, low) += a (x + x_low) */
BT_INLINE void add_product(double *high, double *low, double a, double x, double x_low) {
  double product = a * x, sum = *high + product, part = sum - *high;
  *low += ((*high - (sum - part)) + (product - part)) + fma(a, x_low, fma(a, x, -product));
  *high = sum;
}

/* Moves into the high part all that it can hold. */
static void normalize_rows(bt_array *y, size_t first, size_t last) {
  double *high = y->data, *low = high + y->rows;
#pragma omp simd
  for (size_t i = first; i < last; i++) {
    double rest = low[i];
    low[i] = 0;
    add_product(high + i, low + i, 1, rest, 0);
  }
}

static void normalize(bt_array *y) { normalize_rows(y, 0, y->rows); }

static void dense_transposed(const bt_array *A, const bt_array *x, bt_array *y) {
#pragma omp parallel for if (bt_count(A) > THREADED_ENTRIES)
  for (size_t j = 0; j < A->cols; j++) {
    const double *a = bt_column(A, j);
    double high[WAYS] = {0}, low[WAYS] = {0};
    for (size_t first = 0; first < A->rows; first += WAYS) {
      size_t count = bt_min(WAYS, A->rows - first);
#pragma omp simd
      for (size_t i = 0; i < count; i++)
        add_product(high + i, low + i, a[first + i], x->data[first + i], x->data[x->rows + first + i]);
    }
    for (size_t i = 0; i < WAYS; i++) add_product(y->data + j, y->data + y->rows + j, 1, high[i], low[i]);
  }
}

static void dense_plain(const bt_array *A, const bt_array *x, bt_array *y) {
#pragma omp parallel for if (bt_count(A) > THREADED_ENTRIES)
  for (size_t first = 0; first < A->rows; first += STRIP) {
    size_t last = bt_min(first + STRIP, A->rows);
    double *high = y->data, *low = high + y->rows;
    for (size_t j = 0; j < A->cols; j++) {
      const double *a = bt_column(A, j), x_high = x->data[j], x_low = x->data[x->rows + j];
#pragma omp simd
      for (size_t i = first; i < last; i++) add_product(high + i, low + i, a[i], x_high, x_low);
    }
  }
}

static void dense_extended(const bt_array *A, bool transpose, const bt_array *x, bt_array *y) {
  (transpose ? dense_transposed : dense_plain)(A, x, y);
  normalize(y);
}

static void scatter_rows(const bt_sparse *A, size_t first, size_t last, const bt_array *x, double *high,
                         double *low) {
  for (size_t i = first; i < last; i++) {
    const double x_high = x->data[i], x_low = x->data[x->rows + i], *a = A->value + A->start[i];
    const int32_t *column = A->column + A->start[i];
    if (A->run == 4) {
      const size_t at = (size_t)column[0];
#pragma omp simd simdlen(4)
      for (size_t k = 0; k < 4; k++) add_product(high + at + k, low + at + k, a[k], x_high, x_low);
    } else {
      for (size_t k = 0; k < A->start[i + 1] - A->start[i]; k++)
        add_product(high + column[k], low + column[k], a[k], x_high, x_low);
    }
  }
}

/* A short result is summed in a fixed number of shares, so that the threads' number does not show in it. */
static void sparse_transposed(const bt_sparse *A, const bt_array *x, bt_array *y) {
  if (A->cols > SHORT_RESULT || bt_entries(A) < THREADED_ENTRIES)
    return scatter_rows(A, 0, A->rows, x, y->data, y->data + y->rows);
#pragma omp parallel for ordered schedule(static, 1)
  for (size_t share = 0; share < WAYS; share++) {
    double high[SHORT_RESULT] = {0}, low[SHORT_RESULT] = {0};
    scatter_rows(A, A->rows * share / WAYS, A->rows * (share + 1) / WAYS, x, high, low);
#pragma omp ordered
    for (size_t j = 0; j < A->cols; j++) add_product(y->data + j, y->data + y->rows + j, 1, high[j], low[j]);
  }
}

static void sparse_plain(const bt_sparse *A, const bt_array *x, bt_array *y) {
#pragma omp parallel for if (bt_entries(A) > THREADED_ENTRIES)
  for (size_t i = 0; i < A->rows; i++) {
    double high = y->data[i], low = y->data[y->rows + i];
    for (size_t k = A->start[i]; k < A->start[i + 1]; k++)
      add_product(&high, &low, A->value[k], x->data[A->column[k]], x->data[x->rows + (size_t)A->column[k]]);
    y->data[i] = high;
    y->data[y->rows + i] = low;
  }
}

static void sparse_extended(const bt_sparse *A, bool transpose, const bt_array *x, bt_array *y) {
  (transpose ? sparse_transposed : sparse_plain)(A, x, y);
  normalize(y);
}

static void stencil_extended(const bt_stencil *S, const bt_array *x, bt_array *y) {
#pragma omp parallel for if (S->rows * S->count > THREADED_ENTRIES)
  for (size_t first = 0; first < S->rows; first += STRIP) {
    const bt_span strip = {first, bt_min(first + STRIP, S->rows)};
    for (size_t k = 0; k < S->count; k++) {
      const bt_span rows = bt_tap_rows(S, k, strip);
      if (rows.first == rows.last) continue;
      const double tap = S->taps[k], *x_high = x->data + bt_tap_column(S, k, rows.first),
                   *x_low = x_high + x->rows;
      double *high = y->data + rows.first, *low = high + y->rows;
#pragma omp simd
      for (size_t i = 0; i < rows.last - rows.first; i++)
        add_product(high + i, low + i, tap, x_high[i], x_low[i]);
    }
    normalize_rows(y, strip.first, strip.last);
  }
}

static void scale_extended(bt_array *x, double factor, const double *w) {
  double *x_high = x->data, *x_low = x_high + x->rows;
#pragma omp parallel for simd if (parallel : x->rows > THREADED_ENTRIES)
  for (size_t i = 0; i < x->rows; i++) {
    double high = 0, low = 0;
    add_product(&high, &low, w ? factor * w[i] : factor, x_high[i], x_low[i]);
    x_high[i] = high;
    x_low[i] = low;
  }
}

/* A tile of sums stays in registers while its columns stream by. The BLAS repacks them first, which on few
 * columns costs as much as the sums. */
BT_INLINE void add_tile(const double *left, const double *right, size_t lead, size_t count, size_t i,
                        size_t j, size_t p, double *G) {
  bt_lanes sums[4][3] = {0};
  for (size_t r = 0; r < count; r += BT_LANES)
#pragma GCC unroll 4
    for (size_t a = 0; a < 4; a++)
#pragma GCC unroll 3
      for (size_t b = 0; b < 3; b++)
        sums[a][b] = bt_fma(bt_load(left + a * lead + r, BT_LANES), bt_load(right + b * lead + r, BT_LANES),
                            sums[a][b]);
#pragma GCC unroll 3
  for (size_t b = 0; b < 3; b++)
#pragma GCC unroll 4
    for (size_t a = 0; a < 4; a++)
      if (i + a < p && j + b < p) G[i + a + (j + b) * p] += bt_total(sums[a][b]);
}

static void add_gram(const bt_array *A, const double *w, size_t first, size_t count, double *room,
                     double *G) {
  const size_t p = A->cols, padded = (count + 7) / 8 * 8, lead = padded | 8; /* odd in cache lines */
  double *root = room + (p + 4) * lead;
  for (size_t i = 0; i < count; i++) root[i] = w ? sqrt(w[first + i]) : 1;
  for (size_t j = 0; j < p + 4; j++) {
    const double *column = bt_column(A, bt_min(j, p - 1)) + first;
    for (size_t i = 0; i < count; i++) room[j * lead + i] = root[i] * column[i];
    for (size_t i = count; i < padded; i++) room[j * lead + i] = 0;
  }
  for (size_t j = 0; j < p; j += 3)
    for (size_t i = j; i < p; i += 4) add_tile(room + i * lead, room + j * lead, lead, padded, i, j, p, G);
}

static void add_outer(const double *value, const uint8_t *place, size_t count, size_t used, double weight,
                      double sums[][BT_BLOCK_WIDTH]) {
  double spread[BT_BLOCK_WIDTH] = {0};
  for (size_t k = 0; k < count; k++) spread[place[k]] = weight * value[k];
  for (size_t at = 0; at < used; at += BT_LANES) {
    const bt_lanes part = bt_load(spread + at, BT_LANES);
    for (size_t k = 0; k < count; k++) {
      double *sum = sums[place[k]] + at;
      bt_store(sum, BT_LANES, bt_fma(bt_splat(value[k]), part, bt_load(sum, BT_LANES)));
    }
  }
}

/* Four neighbouring columns, as in a row of a cubic spline, fit one vector. */
typedef double quad __attribute__((vector_size(32), aligned(8), may_alias));

static void gather(const bt_sparse *A, const double *restrict x, double *restrict y) {
  const int32_t *column = A->column;
  const double *value = A->value;
  for (size_t i = 0, k = A->start[0]; i < A->rows; i++) {
    if (A->run == 4) {
      quad products = *(const quad *)(value + k) * *(const quad *)(x + column[k]);
      y[i] = (products[0] + products[2]) + (products[1] + products[3]);
      k += 4;
      continue;
    }
    const size_t end = A->start[i + 1];
    double sum = 0;
    if (end - k >= LONG_ROW) { /* separate sums need not wait for each other */
      quad sums = {0};
      for (; k + 4 <= end; k += 4)
        sums += *(const quad *)(value + k) *
                (quad){x[column[k]], x[column[k + 1]], x[column[k + 2]], x[column[k + 3]]};
      sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    }
    for (; k < end; k++) sum += value[k] * x[column[k]];
    y[i] = sum;
  }
}

static void scatter(const bt_sparse *A, const double *restrict x, double *restrict y) {
  const int32_t *column = A->column;
  const double *value = A->value;
  const size_t rows = A->rows, *start = A->start;
  if (A->run == 4)
    for (size_t i = 0, k = start[0]; i < rows; i++, k += 4)
      *(quad *)(y + column[k]) += x[i] * *(const quad *)(value + k);
  else
    for (size_t i = 0; i < rows; i++)
      for (size_t k = start[i]; k < start[i + 1]; k++) y[column[k]] += value[k] * x[i];
}

BT_INLINE void cross_runs(const bt_sparse *A, const bt_sparse *B, size_t run, const double *w, double factor,
                          double *H, size_t lead) {
  const int32_t *rows = A->column + A->start[0], *columns = B->column + B->start[0];
  const double *a = A->value + A->start[0], *b = B->value + B->start[0];
  for (size_t i = 0, n = A->rows; i < n; i++) {
    const quad weighted = (w ? factor * w[i] : factor) * *(const quad *)(a + 4 * i);
    double *corner = H + rows[4 * i] + (size_t)columns[run * i] * lead;
    for (size_t k = 0; k < run; k++) *(quad *)(corner + k * lead) += b[run * i + k] * weighted;
  }
}

static void cross(const bt_sparse *A, const bt_sparse *B, const double *w, double factor, double *H,
                  size_t lead) {
  if (A->run == 4 && B->run == 4) return cross_runs(A, B, 4, w, factor, H, lead);
  if (A->run == 4 && B->run > 0) return cross_runs(A, B, B->run, w, factor, H, lead);
  for (size_t i = 0; i < A->rows; i++)
    for (size_t k = B->start[i]; k < B->start[i + 1]; k++) {
      double *column = H + (size_t)B->column[k] * lead, b = (w ? factor * w[i] : factor) * B->value[k];
      for (size_t j = A->start[i], end = A->start[i + 1]; j < end; j++)
        column[A->column[j]] += A->value[j] * b;
    }
}

BT_INLINE double dot(const double *a, const double *b, size_t count) {
  bt_lanes even = {0}, odd = {0};
  for (size_t i = 0; i < count; i += 2 * (size_t)BT_LANES) {
    even = bt_fma(bt_load(a + i, BT_LANES), bt_load(b + i, BT_LANES), even);
    odd = bt_fma(bt_load(a + i + BT_LANES, BT_LANES), bt_load(b + i + BT_LANES, BT_LANES), odd);
  }
  return bt_total(even + odd);
}

/* a -= factor q, and then |a|^2 */
BT_INLINE double subtract(double *a, double factor, const double *q, size_t count) {
  bt_lanes squares = {0};
  for (size_t i = 0; i < count; i += BT_LANES) {
    bt_lanes rest = bt_fma(bt_splat(-factor), bt_load(q + i, BT_LANES), bt_load(a + i, BT_LANES));
    bt_store(a + i, BT_LANES, rest);
    squares = bt_fma(rest, rest, squares);
  }
  return bt_total(squares);
}

/* Modified Gram-Schmidt, whose triangle is as good as Householder's (Bjorck, 1967). Each pivot is the column
 * of which the largest share is left, until that is no more than fifty roundings. */
static size_t triangulate(double *A, size_t height, size_t width, size_t lead, double *room) {
  const double rounding = 1e-28;
  double *whole = room, *left = room + width, *R = left + width;
  size_t rank = 0;
  for (size_t k = 0; k < width; k++) whole[k] = left[k] = dot(A + k * lead, A + k * lead, height);
  for (; rank < height; rank++) {
    size_t j = width;
    double most = rounding;
    for (size_t k = 0; k < width; k++)
      if (left[k] > most * whole[k]) {
        most = left[k] / whole[k];
        j = k;
      }
    if (j == width) break;
    const double *q = A + j * lead, squares = left[j], norm = sqrt(squares);
    double *row = memset(R + width * rank, 0, width * sizeof *R);
    row[j] = norm;
    left[j] = 0;
    for (size_t k = 0; k < width; k++) {
      if (left[k] == 0) continue;
      double *a = A + k * lead, along = dot(q, a, height) / squares;
      row[k] = along * norm;
      left[k] = subtract(a, along, q, height);
    }
  }
  for (size_t r = 0; r < rank; r++)
    for (size_t k = 0; k < width; k++) A[r + k * lead] = R[r * width + k];
  return rank;
}

/* With l the column of L under the pivot d, and S the inverse's block after it, the inverse's next column is
 * -S l / d, under (1 + l'S l) / d^2. Both triangles of S are kept, in a window whose indices wrap around. */
static double band_inverse_trace(const bt_array *L, double *window) {
  const size_t rows = L->rows, size = (rows + BT_LANES - 1) / BT_LANES * BT_LANES;
  double trace = 0, *l = window + size * size;
  for (size_t j = L->cols; j-- > 0;) {
    const double *band = bt_column(L, j), inverse = 1 / band[0];
    size_t at = j % size;
    double *column = window + at * size;
    for (size_t k = 0, i = at; k < size; k++, i = i + 1 < size ? i + 1 : 0)
      l[i] = k > 0 && k < rows ? -band[k] * inverse : 0;
    bt_lanes product = {0};
    for (size_t i = 0; i < size; i += BT_LANES) {
      bt_lanes even = {0}, odd = {0};
      for (size_t k = 0; k < size; k += 2) {
        even = bt_fma(bt_load(window + k * size + i, BT_LANES), bt_splat(l[k]), even);
        odd = bt_fma(bt_load(window + (k + 1) * size + i, BT_LANES), bt_splat(l[k + 1]), odd);
      }
      bt_store(column + i, BT_LANES, even + odd);
      product += (even + odd) * bt_load(l + i, BT_LANES);
    }
    trace += column[at] = inverse * inverse + bt_total(product);
    for (size_t i = 0; i < size; i++) window[i * size + at] = column[i];
  }
  return trace;
}

const bt_product_loops BT_SIMD_NAME(bt_products) = {
    dense_extended, sparse_extended, stencil_extended, scale_extended,    add_gram, add_outer, gather,
    scatter,        cross,           triangulate,      band_inverse_trace};
