/* The loops over dense columns. Threads share out whole sums, so that their number does not show in a result.
 */
#include "solvers/lasso/columns.h"

#include <float.h>

#include "base/lanes.h"
#include "base/sizes.h"
#include "base/status.h"
#include "data/reduce.h"

/* A tile of TALL by WIDE sums fills half of the unit's registers. */
enum { THREADED_ENTRIES = 100000, STRIP = 512, DEPTH = 1024, TALL = 4, WIDE = BT_LANES == 8 ? 4 : 2 };

static const double *column_of(const bt_columns *A, size_t j) { return A->value + j * A->rows; }

static void add(double *y, double factor, const double *x, size_t n) {
#pragma omp simd
  for (size_t i = 0; i < n; i++) y[i] += factor * x[i];
}

static void norms(const bt_columns *A, const double *w, double *result) {
#pragma omp parallel for if (A->rows * A->cols > THREADED_ENTRIES)
  for (size_t j = 0; j < A->cols; j++) {
    bt_lanes sum = {0};
    for (size_t i = 0; i < A->rows; i += BT_LANES) {
      const bt_lanes x = bt_load(column_of(A, j) + i, A->rows - i);
      sum = bt_fma(x * bt_load(w + i, A->rows - i), x, sum);
    }
    result[j] = sqrt(bt_total(sum));
  }
}

static void combine(const bt_columns *A, const size_t *listed, size_t count, const double *z, double *y) {
#pragma omp parallel for if (A->rows * count > THREADED_ENTRIES)
  for (size_t first = 0; first < A->rows; first += STRIP) {
    const size_t rows = bt_min(STRIP, A->rows - first);
    double *sum = memset(y + first, 0, rows * sizeof *y);
    size_t k = 0;
    for (; k + TALL <= count; k += TALL) {
      const size_t *j = listed + k;
      const double *x[TALL], factor[TALL] = {z[j[0]], z[j[1]], z[j[2]], z[j[3]]};
      for (size_t s = 0; s < TALL; s++) x[s] = column_of(A, j[s]) + first;
#pragma omp simd
      for (size_t i = 0; i < rows; i++)
        sum[i] += (factor[0] * x[0][i] + factor[1] * x[1][i]) + (factor[2] * x[2][i] + factor[3] * x[3][i]);
    }
    for (; k < count; k++) add(sum, z[listed[k]], column_of(A, listed[k]) + first, rows);
  }
}

/* A group that overhangs repeats the last column. */
static void correlate(const bt_columns *A, const size_t *listed, size_t count, const double *u, double *c) {
#pragma omp parallel for if (A->rows * count > THREADED_ENTRIES)
  for (size_t k = 0; k < count; k += TALL) {
    const double *x[TALL];
    bt_lanes sums[TALL] = {0};
    for (size_t s = 0; s < TALL; s++) x[s] = column_of(A, listed[bt_min(k + s, count - 1)]);
    size_t i = 0;
    for (; i + BT_LANES <= A->rows; i += BT_LANES)
#pragma GCC unroll 4
      for (size_t s = 0; s < TALL; s++)
        sums[s] = bt_fma(bt_load(x[s] + i, BT_LANES), bt_load(u + i, BT_LANES), sums[s]);
    const bt_lanes tail = bt_load(u + i, A->rows - i);
    for (size_t s = 0; s < bt_min(TALL, count - k); s++)
      c[listed[k + s]] = bt_total(bt_fma(bt_load(x[s] + i, A->rows - i), tail, sums[s]));
  }
}

BT_INLINE void tile_step(const double *x[TALL], const double *y[WIDE], const double *w, size_t i,
                         size_t count, bt_lanes sums[WIDE][TALL]) {
  bt_lanes left[TALL];
  for (size_t s = 0; s < TALL; s++) left[s] = bt_load(x[s] + i, count);
  for (size_t t = 0; t < WIDE; t++) {
    const bt_lanes right = bt_load(y[t] + i, count) * bt_load(w + i, count);
    for (size_t s = 0; s < TALL; s++) sums[t][s] = bt_fma(left[s], right, sums[t][s]);
  }
}

static void tile(const double *x[TALL], const double *y[WIDE], const double *w, size_t first, size_t last,
                 double products[WIDE][TALL]) {
  bt_lanes sums[WIDE][TALL] = {0};
  size_t i = first;
  for (; i + BT_LANES <= last; i += BT_LANES) tile_step(x, y, w, i, BT_LANES, sums);
  if (i < last) tile_step(x, y, w, i, last - i, sums);
  for (size_t t = 0; t < WIDE; t++)
    for (size_t s = 0; s < TALL; s++) products[t][s] = bt_total(sums[t][s]);
}

/* A tile that overhangs repeats the last column. The static schedule gives an entry to the same thread at
 * every depth, so none has to wait. */
static void gram(const bt_columns *A, const double *w, const bt_seating *seats, double *G, size_t lead) {
  const size_t *column = seats->column, *listed = seats->listed, members = seats->members,
               count = seats->count;
  for (size_t t = 0; t < count; t++) memset(G + lead * listed[t], 0, members * sizeof *G);
#pragma omp parallel if (A->rows * members * count > 10 * THREADED_ENTRIES)
  for (size_t first = 0; first < A->rows; first += DEPTH) {
#pragma omp for schedule(static, 1) nowait
    for (size_t row = 0; row < members; row += TALL) {
      const double *x[TALL], *y[WIDE];
      for (size_t s = 0; s < TALL; s++) x[s] = column_of(A, column[bt_min(row + s, members - 1)]);
      for (size_t col = 0; col < count && !bt_interrupted; col += WIDE) {
        if (row >= seats->settled && row > listed[bt_min(col + WIDE, count) - 1]) continue;
        double products[WIDE][TALL];
        for (size_t t = 0; t < WIDE; t++) y[t] = column_of(A, column[listed[bt_min(col + t, count - 1)]]);
        tile(x, y, w, first, bt_min(first + DEPTH, A->rows), products);
        for (size_t t = 0; t < bt_min(WIDE, count - col); t++)
          for (size_t s = 0; s < bt_min(TALL, members - row); s++)
            G[row + s + lead * listed[col + t]] += products[t][s];
      }
    }
  }
}

/* Numbers too small for the reciprocal of their step get a larger one. */
static void make_sketch(const bt_columns *A, const bt_sketch *sketch) {
#pragma omp parallel for
  for (size_t j = 0; j < A->cols; j++) {
    const double *x = column_of(A, j);
    sketch->step[j] = fmax(bt_reduce_norm(x, A->rows, INFINITY) / INT16_MAX, DBL_MIN);
    const double scale = 1 / sketch->step[j];
    int16_t *level = sketch->level + j * A->rows;
    double squares = 0;
#pragma omp simd reduction(+ : squares)
    for (size_t i = 0; i < A->rows; i++) {
      level[i] = (int16_t)(x[i] * scale);
      squares += (x[i] * scale) * (x[i] * scale);
    }
    sketch->length[j] = sketch->step[j] * sqrt(squares + 1);
  }
}

enum { FLOATS = 2 * BT_LANES };
typedef float floats __attribute__((vector_size(4 * FLOATS)));

BT_INLINE floats load_levels(const int16_t *x) {
#if BT_LANES == 8
  return _mm512_cvtepi32_ps(_mm512_cvtepi16_epi32(_mm256_loadu_si256((const void *)x)));
#elif BT_LANES == 4
  return _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(_mm_loadu_si128((const void *)x)));
#else
  return (floats){x[0], x[1], x[2], x[3]};
#endif
}

/* Short columns defeat the processor's own guess at what comes next. */
BT_INLINE void add_products(const int16_t *x[TALL], const float *v, size_t first, size_t last,
                            const int16_t *next[TALL], double sums[TALL]) {
  floats parts[TALL] = {0}, right;
  for (; first + FLOATS <= last; first += FLOATS) {
    memcpy(&right, v + first, sizeof right);
#pragma GCC unroll 4
    for (size_t s = 0; s < TALL; s++) {
      __builtin_prefetch(next[s] + first);
      parts[s] += load_levels(x[s] + first) * right;
    }
  }
  for (size_t s = 0; s < TALL; s++) {
    float sum = 0;
    for (size_t i = 0; i < FLOATS; i++) sum += parts[s][i];
    for (size_t i = first; i < last; i++) sum += (float)x[s][i] * v[i];
    sums[s] += sum;
  }
}

/* A level is off by at most 1. A term of a float sum is rounded fewer than DEPTH / 2 times, each by 2^-24 of
 * a level below 2^15, which counts as less than 1 more. So a sum is off by less than 2 |u|_1. */
static double estimate(const bt_columns *A, const bt_sketch *sketch, const size_t *listed, size_t count,
                       const double *u, double *c) {
  const size_t n = A->rows;
  const double unit = fmax(bt_reduce_norm(u, n, INFINITY), DBL_MIN), scale = 1 / unit;
  float *v = sketch->vector;
  double total = 0;
#pragma omp simd reduction(+ : total)
  for (size_t i = 0; i < n; i++) {
    v[i] = (float)(u[i] * scale);
    total += fabs(u[i]);
  }
#pragma omp parallel for if (n * count > 4 * THREADED_ENTRIES)
  for (size_t k = 0; k < count; k += TALL) {
    const int16_t *x[TALL], *next[TALL];
    double sums[TALL] = {0};
    for (size_t s = 0; s < TALL; s++) {
      x[s] = sketch->level + n * listed[bt_min(k + s, count - 1)];
      next[s] = n > 4 * DEPTH ? x[s] : sketch->level + n * listed[bt_min(k + TALL + s, count - 1)];
    }
    for (size_t first = 0; first < n; first += DEPTH)
      add_products(x, v, first, bt_min(first + DEPTH, n), next, sums);
    for (size_t s = 0; s < bt_min(TALL, count - k); s++)
      c[listed[k + s]] = sums[s] * sketch->step[listed[k + s]] * unit;
  }
  return 2 * total;
}

const bt_column_loops BT_SIMD_NAME(bt_dense_columns) = {norms, combine,     correlate,
                                                        gram,  make_sketch, estimate};
