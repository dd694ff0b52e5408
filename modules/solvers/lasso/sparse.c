/* The loops over compressed columns. A pass reads few entries, so they have no sketch. */
#include <math.h>
#include <string.h>

#include "base/status.h"
#include "solvers/lasso/columns.h"

enum { THREADED_COLUMNS = 100 };

double bt_column_dot(const bt_columns *A, size_t j, const double *u) {
  double sum[4] = {0};
  size_t k = A->start[j];
  for (; k + 4 <= A->start[j + 1]; k += 4)
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) sum[i] += A->value[k + i] * u[A->row[k + i]];
  for (; k < A->start[j + 1]; k++) sum[0] += A->value[k] * u[A->row[k]];
  return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

static void norms(const bt_columns *A, const double *w, double *result) {
  for (size_t j = 0; j < A->cols; j++) {
    double sum = 0;
    for (size_t k = A->start[j]; k < A->start[j + 1]; k++) sum += w[A->row[k]] * A->value[k] * A->value[k];
    result[j] = sqrt(sum);
  }
}

static void combine(const bt_columns *A, const size_t *listed, size_t count, const double *z, double *y) {
  memset(y, 0, A->rows * sizeof *y);
  for (size_t s = 0; s < count; s++) {
    const size_t j = listed[s];
    const double factor = z[j];
#pragma GCC unroll 4
    for (size_t k = A->start[j]; k < A->start[j + 1]; k++) y[A->row[k]] += factor * A->value[k];
  }
}

static void correlate(const bt_columns *A, const size_t *listed, size_t count, const double *u, double *c) {
#pragma omp parallel for schedule(static, 8) if (count > THREADED_COLUMNS)
  for (size_t s = 0; s < count; s++) c[listed[s]] = bt_column_dot(A, listed[s], u);
}

/* Each new column is spread out in turn. */
static void gram(const bt_columns *A, const double *w, const bt_seating *seats, double *G, size_t lead) {
  double *spread = memset(seats->scratch, 0, A->rows * sizeof *spread);
  for (size_t i = 0; i < seats->count && !bt_interrupted; i++) {
    const size_t t = seats->listed[i], j = seats->column[t],
                 end = t < seats->settled ? seats->settled : t + 1;
    for (size_t k = A->start[j]; k < A->start[j + 1]; k++) spread[A->row[k]] = w[A->row[k]] * A->value[k];
    for (size_t s = 0; s < end; s++) G[s + lead * t] = bt_column_dot(A, seats->column[s], spread);
    for (size_t k = A->start[j]; k < A->start[j + 1]; k++) spread[A->row[k]] = 0;
  }
}

const bt_column_loops bt_sparse_columns = {norms, combine, correlate, gram, NULL, NULL};
