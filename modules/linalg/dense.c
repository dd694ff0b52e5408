#include "linalg/dense.h"

#include <limits.h>
#include <math.h>

#include "linalg/lapack.h"
#include "linalg/products.h"

/* Columns of one step of a blocked factorization; Ctrl-C is heard between steps. */
enum { PANEL = 384, REFLECTOR_BLOCK = 32 };

/* Past this, LAPACK's integers cannot count the working space for blocks of reflectors. */
enum { MOST_REFLECTED_COLUMNS = INT_MAX / (2 * REFLECTOR_BLOCK) - 256 };

static CBLAS_TRANSPOSE operation(bool transpose) { return transpose ? CblasTrans : CblasNoTrans; }

void bt_product(const bt_array *A, bool transpose_a, const bt_array *B, bool transpose_b, bt_array *C) {
  BT_THREADS_FOR(bt_work(A->rows, A->cols, C->cols + 8));
  int inner = (int)(transpose_a ? A->rows : A->cols);
  if (C->cols == 1 && inner > 0)
    cblas_dgemv(CblasColMajor, operation(transpose_a), (int)A->rows, (int)A->cols, 1, A->data, bt_lead(A),
                B->data, 1, 0, C->data, 1);
  else
    cblas_dgemm(CblasColMajor, operation(transpose_a), operation(transpose_b), (int)C->rows, (int)C->cols,
                inner, 1, A->data, bt_lead(A), B->data, bt_lead(B), 0, C->data, bt_lead(C));
}

/* The lower triangle of G gains the weighted Gram matrix, a block at a time so that it stays in
 * cache. */
static bool add_rows(const bt_array *A, const double *w, double *G) {
  const size_t last = A->rows, block = bt_min(last, 1024);
  int p = (int)A->cols;
  double *scaled = bt_scratch(block * (A->cols + 1)), *root = scaled ? scaled + block * A->cols : NULL;
  for (size_t first = 0; scaled && first < last && !bt_interrupted; first += block) {
    size_t count = bt_min(block, last - first);
    for (size_t i = 0; i < count; i++) root[i] = w ? sqrt(w[first + i]) : 1;
    for (size_t j = 0; j < A->cols; j++) {
      const double *column = bt_at(A, first, j);
#pragma omp simd
      for (size_t i = 0; i < count; i++) scaled[i + j * count] = root[i] * column[i];
    }
    cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, p, (int)count, 1, scaled, (int)count, 1, G, p);
  }
  free(scaled);
  return scaled != NULL;
}

/* The BLAS shares out columns, which leaves a thread idle on few of them. This shares out rows, in a fixed
 * number of parts so that the threads' number does not show in the sum. */
static bool add_tall(const bt_array *A, const double *w, bt_array *G) {
  enum { MOST_PARTS = 8, CACHED = 100000 };
  const size_t size = bt_count(G), block = bt_min(CACHED / A->cols / 8 * 8, 512);
  const size_t parts = A->rows > 100 * A->cols ? MOST_PARTS : 4, room = (block + 16) * (A->cols + 12);
  double *sums = calloc(parts * size, sizeof *sums);
  bool done = sums;
#pragma omp parallel for reduction(&& : done) if (done)
  for (size_t k = 0; k < parts; k++) {
    double *scaled = sums ? aligned_alloc(64, room * sizeof *scaled) : NULL;
    for (size_t first = A->rows * k / parts, last = A->rows * (k + 1) / parts;
         scaled && first < last && !bt_interrupted; first += block)
      BT_SIMD(bt_products)->add_gram(A, w, first, bt_min(block, last - first), scaled, sums + k * size);
    done = scaled && done;
    free(scaled);
  }
  for (size_t k = 0; done && k < parts; k++) cblas_daxpy((int)size, 1, sums + k * size, 1, G->data, 1);
  free(sums);
  return done;
}

bt_status bt_gram(const bt_array *A, const double *w, bt_array *G) {
  BT_THREADS_FOR(bt_work(A->rows, A->cols, A->cols));
  if (bt_count(A) == 0) return BT_OK;
  bool tall = A->cols <= 512 && A->rows >= 8 * A->cols + 1000;
  if (!(tall ? add_tall(A, w, G) : add_rows(A, w, G->data))) return BT_NO_MEMORY;
  for (size_t j = 0; j < G->cols; j++)
    for (size_t i = 0; i < j; i++) *bt_at(G, i, j) = *bt_at(G, j, i);
  return bt_poll();
}

void bt_subtract_columns(const bt_array *A, size_t count, const double *x, size_t stride, double *y) {
  cblas_dgemv(CblasColMajor, CblasNoTrans, (int)A->rows, (int)count, -1, A->data, bt_lead(A), x, (int)stride,
              1, y, 1);
}

bt_status bt_cholesky(bt_array *A, size_t corner, double shift) {
  BT_THREADS_FOR(bt_work(A->rows, A->rows, A->rows) / 6);
  int lead = bt_lead(A), info = 0;
  for (size_t i = corner; i < A->rows; i++) *bt_at(A, i, i) += shift;
  for (size_t k = corner; k < A->rows && !bt_interrupted; k += PANEL) {
    int width = (int)bt_min(PANEL, A->rows - k), below = (int)(A->rows - k) - width;
    double *block = bt_at(A, k, k);
    LAPACK_dpotrf("L", &width, block, &lead, &info);
    if (info != 0 || !isfinite(*bt_at(A, k + width - 1, k + width - 1))) return BT_SINGULAR;
    if (below == 0) break;
    cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasTrans, CblasNonUnit, below, width, 1, block, lead,
                block + width, lead);
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, below, width, -1, block + width, lead, 1,
                bt_at(A, k + width, k + width), lead);
  }
  return bt_poll();
}

bt_status bt_pivoted_cholesky(bt_array *A, double tolerance, int *order, size_t *rank) {
  BT_THREADS_FOR(bt_work(A->rows, A->rows, A->rows) / 6);
  int n = (int)A->rows, lead = bt_lead(A), found = 0, info = 0;
  double *work = bt_scratch(2 * A->rows);
  if (!work) return BT_NO_MEMORY;
  LAPACK_dpstrf("L", &n, A->data, &lead, order, &found, &tolerance, work, &info);
  free(work);
  *rank = (size_t)found;
  return info < 0 ? BT_NO_CONVERGENCE : bt_poll();
}

void bt_solve_triangle(const bt_array *A, bool upper, bool transpose, bt_array *B) {
  BT_THREADS_FOR(bt_work(B->rows, B->rows, B->cols) / 2);
  if (bt_count(B) == 0) return;
  const double *T = bt_at(A, A->rows - B->rows, A->rows - B->rows);
  CBLAS_UPLO side = upper ? CblasUpper : CblasLower;
  if (B->cols == 1)
    cblas_dtrsv(CblasColMajor, side, operation(transpose), CblasNonUnit, (int)B->rows, T, bt_lead(A), B->data,
                1);
  else
    cblas_dtrsm(CblasColMajor, CblasLeft, side, operation(transpose), CblasNonUnit, (int)B->rows,
                (int)B->cols, 1, T, bt_lead(A), B->data, bt_lead(B));
}

bt_status bt_invert_triangle(bt_array *A, size_t corner, bool upper, double *squares) {
  BT_THREADS_FOR(bt_work(A->rows, A->rows, A->rows) / 6);
  int n = (int)(A->rows - corner), lead = bt_lead(A), info = 0;
  LAPACK_dtrtri(upper ? "U" : "L", "N", &n, bt_at(A, corner, corner), &lead, &info);
  *squares = 0;
  for (size_t j = corner; j < A->rows; j++) {
    const double *column = bt_at(A, upper ? corner : j, j);
    *squares += cblas_ddot((int)(upper ? j - corner + 1 : A->rows - j), column, 1, column, 1);
  }
  return info == 0 ? bt_poll() : BT_SINGULAR;
}

bt_status bt_triangle_rcond(const bt_array *A, bool upper, double *rcond) {
  int n = (int)A->rows, lead = bt_lead(A), info = 0;
  double *work = bt_scratch(4 * A->rows);
  if (!work) return BT_NO_MEMORY;
  LAPACK_dtrcon("1", upper ? "U" : "L", "N", &n, A->data, &lead, rcond, work, (int *)(work + 3 * A->rows),
                &info);
  free(work);
  return info == 0 ? BT_OK : BT_NO_CONVERGENCE;
}

bt_status bt_qr(bt_array *A, double *tau, int *order) {
  BT_THREADS_FOR(bt_work(A->rows, A->cols, A->cols) / 2);
  if (A->cols > MOST_REFLECTED_COLUMNS) return BT_NO_MEMORY;
  int m = (int)A->rows, n = (int)A->cols, lead = bt_lead(A), size = (n + 1) * 2 * REFLECTOR_BLOCK, info = 0;
  double *work = bt_scratch((size_t)size);
  if (!work) return BT_NO_MEMORY;
  if (order) {
    for (int j = 0; j < n; j++) order[j] = m == 0 ? j + 1 : 0;
    LAPACK_dgeqp3(&m, &n, A->data, &lead, order, tau, work, &size, &info);
  } else {
    LAPACK_dgeqrf(&m, &n, A->data, &lead, tau, work, &size, &info);
  }
  free(work);
  return info == 0 ? bt_poll() : BT_NO_CONVERGENCE;
}

bt_status bt_apply_q(const bt_array *V, size_t row, size_t col, const double *tau, size_t count,
                     bool transpose, bt_array *B) {
  BT_THREADS_FOR(bt_work(B->rows, B->cols, count) / (B->cols < 8 ? 64 : 1));
  if (count == 0 || B->cols == 0) return BT_OK;
  if (B->cols > MOST_REFLECTED_COLUMNS) return BT_NO_MEMORY;
  int m = (int)(V->rows - row), n = (int)B->cols, k = (int)count, lead = bt_lead(V), lead_b = bt_lead(B),
      info = 0;
  /* Given little room LAPACK applies the reflectors one by one, which is quicker on few columns. */
  int size = n < 8 ? n : (n + 256) * 2 * REFLECTOR_BLOCK;
  double *work = bt_scratch((size_t)size);
  if (!work) return BT_NO_MEMORY;
  LAPACK_dormqr("L", transpose ? "T" : "N", &m, &n, &k, bt_at(V, row, col), &lead, tau, B->data + B->rows - m,
                &lead_b, work, &size, &info);
  free(work);
  return info == 0 ? bt_poll() : BT_NO_CONVERGENCE;
}

bt_status bt_fold_rows(bt_array *R, double *rows, size_t count, size_t stride) {
  BT_THREADS_FOR(bt_work(count, R->cols, R->cols) / 2);
  if (count == 0 || R->cols == 0) return BT_OK;
  int m = (int)count, n = (int)R->cols, none = 0, block = (int)bt_min(R->cols, REFLECTOR_BLOCK),
      lead = (int)stride;
  int info = 0;
  double *T = bt_scratch(2 * R->cols * (size_t)block);
  if (!T) return BT_NO_MEMORY;
  LAPACK_dtpqrt(&m, &n, &none, &block, R->data, &n, rows, &lead, T, &block, T + R->cols * (size_t)block,
                &info);
  free(T);
  return info == 0 ? bt_poll() : BT_NO_CONVERGENCE;
}
