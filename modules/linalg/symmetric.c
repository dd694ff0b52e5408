#include "linalg/symmetric.h"

#include <math.h>
#include <string.h>

#include "linalg/lapack.h"
#include "linalg/products.h"

void bt_scale_symmetric(bt_array *A, const double *d) {
#pragma omp parallel for schedule(dynamic, 64) if (A->rows > 500)
  for (size_t j = 0; j < A->cols; j++) {
    double *column = bt_column(A, j);
#pragma omp simd
    for (size_t i = j; i < A->rows; i++) column[i] *= d[i] * d[j];
  }
}

/* With Q = I - V T V' and W = A V T - V (T'V'A V T) / 2, Q'A Q = A - V W' - W V'.
 * The work space starts with T, and holds 2 n k + 2 k^2 numbers. */
static void reflect(double *A, int lead, int n, const double *reflectors, int stride, int k, double *work) {
  double *T = work, *S = T + (size_t)k * k, *V = S + (size_t)k * k, *W = V + (size_t)n * k;
  for (int j = 0; j < k; j++) {
    double *v = memcpy(V + (size_t)j * n, reflectors + (size_t)j * stride, (size_t)n * sizeof *v);
    for (int i = 0; i <= j; i++) v[i] = i == j;
  }
  if (k < 8) /* the matrix product would spend its time copying A */
    for (int j = 0; j < k; j++)
      cblas_dsymv(CblasColMajor, CblasLower, n, 1, A, lead, V + (size_t)j * n, 1, 0, W + (size_t)j * n, 1);
  else
    cblas_dsymm(CblasColMajor, CblasLeft, CblasLower, n, k, 1, A, lead, V, n, 0, W, n);
  cblas_dtrmm(CblasColMajor, CblasRight, CblasUpper, CblasNoTrans, CblasNonUnit, n, k, 1, T, k, W, n);
  cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, k, k, n, 1, V, n, W, n, 0, S, k);
  cblas_dtrmm(CblasColMajor, CblasLeft, CblasUpper, CblasTrans, CblasNonUnit, k, k, 1, T, k, S, k);
  cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, k, k, -0.5, V, n, S, k, 1, W, n);
  cblas_dsyr2k(CblasColMajor, CblasLower, CblasNoTrans, n, k, -1, V, n, W, n, 1, A, lead);
}

bt_status bt_reflect_symmetric(bt_array *A, const bt_array *V, const double *tau, size_t count) {
  BT_THREADS_FOR(bt_work(A->rows, A->rows, count));
  if (count == 0) return BT_OK;
  double *work = bt_scratch(2 * (A->rows + count) * count);
  if (!work) return BT_NO_MEMORY;
  int n = (int)A->rows, k = (int)count;
  LAPACK_dlarft("F", "C", &n, &k, V->data, &n, tau, work, &k);
  reflect(A->data, n, n, V->data, n, k, work);
  free(work);
  return bt_poll();
}

/* Bischof, Lang and Sun's first stage: QR of each panel below the band, applied to both sides of the rest. */
static int reduce_by_panels(double *A, int lead, int n, int width, double *tau, double *work) {
  int info = 0;
  for (int k = 0; k + width < n && info == 0 && !bt_interrupted; k += width) {
    int below = n - k - width, count = below < width ? below : width;
    double *panel = A + k + width + (size_t)k * lead;
    LAPACK_dgeqrt(&below, &width, &count, panel, &lead, work, &count, work + (size_t)count * count, &info);
    for (int j = 0; j < count; j++) tau[k + j] = work[j + j * count];
    reflect(panel + (size_t)width * lead, lead, below, panel, lead, count, work);
  }
  return info;
}

bt_status bt_reduce_to_band(bt_array *A, size_t corner, bt_array *band, double *tau) {
  BT_THREADS_FOR(bt_work(A->rows, A->rows, A->rows) / 8);
  size_t count = A->rows - corner, reach = band->rows - 1;
  int n = (int)count, lead = bt_lead(A), size = 32 * n + 1, info = 0;
  double *block = bt_at(A, corner, corner), *work = bt_scratch(2 * (count + reach) * reach + 34 * count);
  if (!work) return BT_NO_MEMORY;
  if (reach == 1)
    LAPACK_dsytrd("L", &n, block, &lead, work, work + count, tau, work + 2 * count, &size, &info);
  else
    info = reduce_by_panels(block, lead, n, (int)reach, tau, work);
  free(work);
  for (size_t j = 0; j < count; j++)
    for (size_t i = 0; i <= reach; i++) *bt_at(band, i, j) = i + j < count ? block[i + j + j * A->rows] : 0;
  return info == 0 ? bt_poll() : BT_NO_CONVERGENCE;
}

bt_status bt_form_q(bt_array *A, size_t corner, const double *tau) {
  BT_THREADS_FOR(bt_work(A->rows, A->rows, A->rows) / 2);
  int n = (int)(A->rows - corner), lead = bt_lead(A), size = 64 * n + 1, info = 0;
  double *work = bt_scratch((size_t)size);
  if (!work) return BT_NO_MEMORY;
  LAPACK_dorgtr("L", &n, bt_at(A, corner, corner), &lead, tau, work, &size, &info);
  free(work);
  for (size_t j = 0; j < corner; j++)
    for (size_t i = 0; i < A->rows; i++) *bt_at(A, i, j) = *bt_at(A, j, i) = i == j;
  return info == 0 ? bt_poll() : BT_NO_CONVERGENCE;
}

bt_status bt_eigenvectors(bt_array *A, size_t corner, double *values) {
  BT_THREADS_FOR(bt_work(A->rows, A->rows, A->rows) / 2);
  size_t count = A->rows - corner, doubles = 1 + 6 * count + 2 * count * count;
  if (doubles > INT32_MAX) return BT_NO_MEMORY;
  int n = (int)count, lead = bt_lead(A), size = (int)doubles, integers = 3 + 5 * n, info = 0;
  double *work = bt_scratch(doubles + (size_t)integers);
  if (!work) return BT_NO_MEMORY;
  LAPACK_dsyevd("V", "L", &n, bt_at(A, corner, corner), &lead, values, work, &size, (int *)(work + doubles),
                &integers, &info);
  free(work);
  return info == 0 ? bt_poll() : BT_NO_CONVERGENCE;
}

bt_status bt_band_cholesky(bt_array *band, double shift) {
  BT_THREADS_FOR(0);
  int n = (int)band->cols, lead = bt_lead(band), width = lead - 1, info = 0;
  for (size_t j = 0; j < band->cols; j++) *bt_at(band, 0, j) += shift;
  LAPACK_dpbtrf("L", &n, &width, band->data, &lead, &info);
  return info == 0 ? bt_poll() : BT_SINGULAR;
}

bt_status bt_band_inverse_trace(const bt_array *L, double *trace) {
  double *window = calloc((L->rows + 8) * (L->rows + 8), sizeof *window);
  if (!window) return BT_NO_MEMORY;
  *trace = BT_SIMD(bt_products)->band_inverse_trace(L, window);
  free(window);
  return BT_OK;
}

void bt_tridiagonal_forms(const bt_array *L, const bt_array *Q, double *out) {
  enum { STRIP = 512 };
#pragma omp parallel for if (Q->rows > STRIP)
  for (size_t first = 0; first < Q->rows; first += STRIP) {
    size_t count = bt_min(STRIP, Q->rows - first);
    double t[STRIP] = {0}, sum[STRIP] = {0};
    for (size_t j = 0; j < L->cols; j++) {
      const double *q = bt_at(Q, first, Q->cols - L->cols + j);
      double before = j ? *bt_at(L, 1, j - 1) : 0, scale = 1 / *bt_at(L, 0, j);
#pragma omp simd
      for (size_t i = 0; i < count; i++) {
        t[i] = (q[i] - before * t[i]) * scale;
        sum[i] += t[i] * t[i];
      }
    }
    memcpy(out + first, sum, count * sizeof *sum);
  }
}
