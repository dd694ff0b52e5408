#include "solvers/variation/signal_rows.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "solvers/variation/trend.h"

/* Finds the entries of row i that are not zero, and tells whether there are just `count`. */
static bool find_entries(const bt_sparse *A, size_t i, size_t count, size_t *found) {
  size_t seen = 0;
  for (size_t k = A->start[i]; k < A->start[i + 1]; k++) {
    if (A->value[k] == 0) continue;
    if (seen == count) return false;
    found[seen++] = k;
  }
  return seen == count;
}

/* Adds row i, which is `scale` times term j, and returns the weight that it brings. */
static double add_row(const bt_term_rows *rows, size_t i, size_t j, double scale, const bt_gathered *out) {
  out->place[i] = (double)j + 1;
  out->gain[i] = (rows->absolute ? copysign(1, scale) : scale) * (rows->weights ? rows->weights[i] : 1);
  out->weight[j] += out->gain[i] * scale;
  return out->gain[i] * scale;
}

bool bt_gather_entries(const bt_term_rows *rows, const bt_gathered *out, double *target, bool *repeated) {
  const bt_sparse *A = rows->A;
  memset(out->weight, 0, A->cols * sizeof *out->weight);
  memset(target, 0, A->cols * sizeof *target);
  *repeated = false;
  for (size_t i = 0, k = 0; i < A->rows; i++) {
    if (!find_entries(A, i, 1, &k)) return false;
    const size_t j = (size_t)A->column[k];
    *repeated |= out->weight[j] > 0;
    const double added = add_row(rows, i, j, A->value[k], out);
    if (!(added > 0 && isfinite(out->weight[j]))) return false;
    target[j] += added / out->weight[j] * (rows->b[i] / A->value[k] - target[j]);
  }
  return A->rows > 0;
}

bool bt_gather_differences(const bt_term_rows *rows, size_t order, const bt_gathered *out) {
  const bt_sparse *A = rows->A;
  memset(out->weight, 0, (A->cols - order) * sizeof *out->weight);
  for (size_t i = 0, k[BT_MAX_TREND_ORDER + 1] = {0}; i < A->rows; i++) {
    if (!find_entries(A, i, order + 1, k) || rows->b[i] != 0) return false;
    double taps[BT_MAX_TREND_ORDER + 1] = {0};
    size_t first = A->cols;
    for (size_t m = 0; m <= order; m++) first = bt_min(first, (size_t)A->column[k[m]]);
    for (size_t m = 0; m <= order; m++) {
      size_t offset = (size_t)A->column[k[m]] - first;
      if (offset > order) return false;
      taps[offset] = A->value[k[m]];
    }
    /* Binomial coefficients of alternating sign, as exactly as one product can give them. */
    double binomial = 1;
    for (size_t m = 1; m <= order; m++) {
      binomial *= -(double)(order - m + 1);
      binomial /= (double)m;
      if (fabs(taps[m] - binomial * taps[0]) > 4 * DBL_EPSILON * fabs(taps[m]) * (order > 1)) return false;
    }
    add_row(rows, i, first, taps[order], out);
  }
  for (size_t j = 0; j + order < A->cols; j++)
    if (out->weight[j] == 0) return false;
  return true;
}
