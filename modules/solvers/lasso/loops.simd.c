/* Threads share out whole sums, so that their number does not show in a result. */
#include "solvers/lasso/loops.h"

#include "base/lanes.h"
#include "base/sizes.h"
#include "base/status.h"

/* A tile of TALL by WIDE sums fills half of the unit's registers. */
enum { THREADED_ENTRIES = 100000, STRIP = 512, DEPTH = 1024, TALL = 4, WIDE = BT_LANES == 8 ? 4 : 2 };

static void add(double *y, double factor, const double *x, size_t n) {
#pragma omp simd
  for (size_t i = 0; i < n; i++) y[i] += factor * x[i];
}

static void norms(const bt_array *A, const double *w, double *result) {
#pragma omp parallel for if (bt_count(A) > THREADED_ENTRIES)
  for (size_t j = 0; j < A->cols; j++) {
    bt_lanes sum = {0};
    for (size_t i = 0; i < A->rows; i += BT_LANES) {
      const bt_lanes x = bt_load(bt_column(A, j) + i, A->rows - i);
      sum = bt_fma(x * bt_load(w + i, A->rows - i), x, sum);
    }
    result[j] = sqrt(bt_total(sum));
  }
}

static void combine(const bt_array *A, const size_t *listed, size_t count, const double *z, double *y) {
#pragma omp parallel for if (A->rows * count > THREADED_ENTRIES)
  for (size_t first = 0; first < A->rows; first += STRIP) {
    const size_t rows = bt_min(STRIP, A->rows - first);
    double sum[STRIP] = {0};
    for (size_t k = 0; k < count; k++) add(sum, z[listed[k]], bt_column(A, listed[k]) + first, rows);
    add(y + first, 1, sum, rows);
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
static void gram(const bt_array *A, const double *w, const size_t *column, size_t members,
                 const size_t *listed, size_t count, double *G, size_t lead) {
  for (size_t t = 0; t < count; t++) memset(G + lead * listed[t], 0, members * sizeof *G);
#pragma omp parallel if (A->rows * members * count > 10 * THREADED_ENTRIES)
  for (size_t first = 0; first < A->rows; first += DEPTH) {
#pragma omp for schedule(static) nowait
    for (size_t row = 0; row < members; row += TALL) {
      const double *x[TALL], *y[WIDE];
      for (size_t s = 0; s < TALL; s++) x[s] = bt_column(A, column[bt_min(row + s, members - 1)]);
      for (size_t col = 0; col < count && !bt_interrupted; col += WIDE) {
        double products[WIDE][TALL];
        for (size_t t = 0; t < WIDE; t++) y[t] = bt_column(A, column[listed[bt_min(col + t, count - 1)]]);
        tile(x, y, w, first, bt_min(first + DEPTH, A->rows), products);
        for (size_t t = 0; t < bt_min(WIDE, count - col); t++)
          for (size_t s = 0; s < bt_min(TALL, members - row); s++)
            G[row + s + lead * listed[col + t]] += products[t][s];
      }
    }
  }
}

const bt_lasso_kernels BT_SIMD_NAME(bt_lasso_loops) = {add, norms, combine, gram};
