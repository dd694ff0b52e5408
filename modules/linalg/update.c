#include "linalg/update.h"

#include <math.h>
#include <string.h>

#include "linalg/lapack.h"

/* With the new rows [B C], L gains [X chol(C - X X')], where X = B L^-T. */
bool bt_factor_extend(bt_factor *L, size_t size) {
  BT_THREADS_FOR(bt_work(size, size, size - L->size) / 2);
  int old = (int)L->size, added = (int)(size - L->size), lead = (int)L->lead, info = 0;
  double *X = bt_factor_at(L, L->size, 0), *C = bt_factor_at(L, L->size, L->size);
  if (added == 1)
    cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, old, L->data, lead, X, lead);
  else
    cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, added, old, 1, L->data, lead,
                X, lead);
  cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, added, old, -1, X, lead, 1, C, lead);
  LAPACK_dpotrf("L", &added, C, &lead, &info);
  if (info != 0 || !isfinite(*bt_factor_at(L, size - 1, size - 1))) return false;
  L->size = size;
  return true;
}

/* Plane rotations fold the deleted column into those after it. */
void bt_factor_remove(bt_factor *L, size_t index, double *scratch) {
  const size_t size = L->size--, below = size - index - 1;
  for (size_t j = 0; j < index; j++)
    memmove(bt_factor_at(L, index, j), bt_factor_at(L, index + 1, j), below * sizeof(double));
  memcpy(scratch + index + 1, bt_factor_at(L, index + 1, index), below * sizeof(double));
  for (size_t j = index + 1; j < size; j++) {
    double *column =
        memcpy(bt_factor_at(L, j - 1, j - 1), bt_factor_at(L, j, j), (size - j) * sizeof(double));
    const double pivot = hypot(column[0], scratch[j]);
    cblas_drot((int)(size - j), column, 1, scratch + j, 1, column[0] / pivot, scratch[j] / pivot);
  }
}

void bt_factor_solve(const bt_factor *L, double *x) {
  const int size = (int)L->size, lead = (int)L->lead;
  cblas_dtrsv(CblasColMajor, CblasLower, CblasNoTrans, CblasNonUnit, size, L->data, lead, x, 1);
  cblas_dtrsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, size, L->data, lead, x, 1);
}
