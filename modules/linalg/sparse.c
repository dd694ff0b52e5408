#include "linalg/sparse.h"

#include <string.h>

#include "data/elementwise.h"
#include "linalg/products.h"

enum { THREADED_ENTRIES = 100000, SHORT_RESULT = 4096, SHARES = 8 };

/* The rows of a dense matrix for which a thread of their own pays. */
enum { LEAST_SHARE = 128 };

/* Gustavson's accumulator: slot[j] is one past where column j was last written. */
typedef struct {
  bt_sparse *out;
  size_t *slot, row_start, count;
} builder;

static builder start_building(bt_sparse *out, size_t *slot) {
  if (slot) memset(slot, 0, out->cols * sizeof *slot);
  if (out->column) out->start[0] = 0;
  return (builder){out, slot, 0, 0};
}

static inline void add_row(builder *b, const bt_sparse *A, size_t i, size_t offset, double factor) {
  for (size_t k = A->start[i]; k < A->start[i + 1]; k++) {
    size_t j = (size_t)A->column[k] + offset;
    bool fresh = !b->slot || b->slot[j] <= b->row_start;
    size_t at = fresh ? b->count++ : b->slot[j] - 1;
    if (b->slot) b->slot[j] = at + 1;
    if (!b->out->column) continue;
    b->out->column[at] = (int32_t)j;
    b->out->value[at] = (fresh ? 0 : b->out->value[at]) + factor * A->value[k];
  }
}

static inline void end_row(builder *b, size_t i) {
  b->row_start = b->count;
  if (b->out->column) b->out->start[i + 1] = b->count;
}

void bt_sparse_join(const bt_placed *parts, size_t count, size_t *slot, size_t *active, bt_sparse *out,
                    size_t *entries) {
  builder b = start_building(out, slot);
  size_t next = 0, open = 0;
  for (size_t i = 0; i < out->rows; i++) {
    while (next < count && parts[next].row <= i) active[open++] = next++;
    size_t kept = 0;
    for (size_t k = 0; k < open; k++) {
      const bt_placed *part = parts + active[k];
      if (i - part->row >= part->matrix->rows) continue;
      add_row(&b, part->matrix, i - part->row, part->col, part->factor);
      active[kept++] = active[k];
    }
    open = kept;
    end_row(&b, i);
  }
  *entries = b.count;
}

void bt_sparse_transpose(const bt_sparse *A, bt_sparse *out) {
  memset(out->start, 0, (out->rows + 1) * sizeof *out->start);
  for (size_t k = 0; k < bt_entries(A); k++) out->start[A->column[k]]++;
  for (size_t j = 0; j < out->rows; j++) out->start[j + 1] += out->start[j];
  for (size_t i = A->rows; i-- > 0;)
    for (size_t k = A->start[i]; k < A->start[i + 1]; k++) {
      size_t at = --out->start[A->column[k]];
      out->column[at] = (int32_t)i;
      out->value[at] = A->value[k];
    }
}

void bt_sparse_take_rows(const bt_sparse *A, const double *indices, bt_sparse *out) {
  out->run = A->run;
  for (size_t i = 0; i < out->rows; i++) {
    const size_t row = (size_t)indices[i] - 1;
    out->start[i + 1] = out->start[i] + (A->run ? A->run : A->start[row + 1] - A->start[row]);
  }
#pragma omp parallel for if (bt_entries(out) > THREADED_ENTRIES)
  for (size_t i = 0; i < out->rows; i++) {
    const size_t row = (size_t)indices[i] - 1;
    for (size_t at = out->start[i], k = A->run ? row * A->run : A->start[row]; at < out->start[i + 1];
         at++, k++) {
      out->column[at] = A->column[k];
      out->value[at] = A->value[k];
    }
  }
}

static bt_sparse some_rows(const bt_sparse *A, size_t first, size_t count) {
  return (bt_sparse){bt_min(count, A->rows - first), A->cols, A->start + first, A->column, A->value, A->run};
}

/* y += A'x, summed in a fixed number of shares, so that the threads' number does not show in it. */
static void scatter_in_shares(const bt_sparse *A, const double *x, double *y) {
#pragma omp parallel for ordered schedule(static, 1)
  for (size_t share = 0; share < SHARES; share++) {
    double sums[SHORT_RESULT] = {0};
    size_t first = A->rows * share / SHARES;
    const bt_sparse rows = some_rows(A, first, A->rows * (share + 1) / SHARES - first);
    BT_SIMD(bt_products)->scatter(&rows, x + first, sums);
#pragma omp ordered
    for (size_t j = 0; j < A->cols; j++) y[j] += sums[j];
  }
}

/* The threads share out the columns of X or, if there is only one, the rows of A. */
void bt_sparse_apply(const bt_sparse *A, bool transpose, const bt_array *X, bt_array *Y) {
  enum { STRETCH = 4096 };
  const bt_product_loops *loops = BT_SIMD(bt_products);
  size_t stretches = transpose ? 1 : A->rows / STRETCH + 1, jobs = stretches * X->cols;
  if (transpose) memset(Y->data, 0, bt_count(Y) * sizeof(double));
  if (transpose && jobs == 1 && A->cols <= SHORT_RESULT && bt_entries(A) > (size_t)4 * THREADED_ENTRIES)
    return scatter_in_shares(A, X->data, Y->data);
#pragma omp parallel for if (jobs > 1 && bt_entries(A) * X->cols > THREADED_ENTRIES)
  for (size_t job = 0; job < jobs; job++) {
    size_t j = job / stretches, first = job % stretches * STRETCH;
    const bt_sparse rows = some_rows(A, first, transpose ? A->rows : STRETCH);
    (transpose ? loops->scatter : loops->gather)(&rows, bt_column(X, j), bt_column(Y, j) + first);
  }
}

void bt_sparse_apply_right(const bt_array *X, const bt_sparse *A, bt_array *Y) {
  const bt_each_kernels *kernels = BT_SIMD(bt_each_table);
  const size_t shares =
      X->rows * bt_entries(A) > THREADED_ENTRIES ? bt_min(X->rows / LEAST_SHARE + 1, SHARES) : 1;
#pragma omp parallel for if (shares > 1)
  for (size_t share = 0; share < shares; share++) {
    const size_t first = X->rows * share / shares, count = X->rows * (share + 1) / shares - first;
    for (size_t j = 0; j < Y->cols; j++) memset(bt_column(Y, j) + first, 0, count * sizeof(double));
    for (size_t i = 0; i < A->rows; i++)
      for (size_t k = A->start[i]; k < A->start[i + 1]; k++)
        kernels->add_multiple(A->value[k], bt_column(X, i) + first, count,
                              bt_column(Y, (size_t)A->column[k]) + first);
  }
}

/* Each pair of matrices has its own block of H, so the pairs share out among the threads. */
bt_status bt_sparse_gram(const bt_placed *parts, size_t count, const double *w, bt_array *H) {
  enum { STRETCH = 32768 };
  size_t rows = count ? parts[0].matrix->rows : 0;
  for (size_t first = 0; first < rows && !bt_interrupted; first += STRETCH) {
#pragma omp parallel for schedule(dynamic) if (count > 1 && rows > 2000)
    for (size_t pair = 0; pair < count * (count + 1) / 2; pair++) {
      size_t a = 0, b = pair;
      while (b > a) b -= ++a;
      const bt_sparse left = some_rows(parts[a].matrix, first, STRETCH),
                      right = some_rows(parts[b].matrix, first, STRETCH);
      BT_SIMD(bt_products)
          ->cross(&left, &right, w ? w + first : NULL, parts[a].factor * parts[b].factor,
                  bt_column(H, parts[b].col) + parts[a].col, H->rows);
    }
  }
  for (size_t a = 0; a < count; a++)
    for (size_t b = 0; b < a; b++)
      for (size_t i = parts[a].col; i < parts[a].col + parts[a].matrix->cols; i++)
        for (size_t j = parts[b].col; j < parts[b].col + parts[b].matrix->cols; j++)
          bt_column(H, i)[j] = bt_column(H, j)[i];
  return bt_poll();
}
