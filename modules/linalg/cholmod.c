#include "linalg/cholmod.h"

#include <omp.h>
#include <string.h>
#include <suitesparse/cholmod.h>

#include "base/memory.h"
#include "linalg/lapack.h"

typedef SuiteSparse_long integer;

struct bt_sparse_factor {
  cholmod_common common;
  cholmod_factor *L;
  size_t *position; /* in L, of each column of H */
  size_t *owner;    /* the supernode of each column of L */
  double *inverse;  /* laid out as L's values */
};

/* Columns of L that share a pattern: a dense block whose first `width` rows are its own columns. */
typedef struct {
  size_t first, width, height, offset;
  const integer *rows;
} supernode;

static supernode node_at(const cholmod_factor *L, size_t s) {
  const integer *super = L->super, *pi = L->pi, *px = L->px;
  return (supernode){(size_t)super[s], (size_t)(super[s + 1] - super[s]), (size_t)(pi[s + 1] - pi[s]),
                     (size_t)px[s], (const integer *)L->s + pi[s]};
}

/* CHOLMOD permutes an upper triangle in one pass, and a lower one in two. */
static cholmod_sparse *upper_triangle(const bt_sparse *H, cholmod_common *common) {
  size_t count = 0;
  for (size_t j = 0; j < H->rows; j++)
    for (size_t k = H->start[j]; k < H->start[j + 1]; k++) count += (size_t)H->column[k] <= j;
  cholmod_sparse *A =
      cholmod_l_allocate_sparse(H->rows, H->rows, count, false, true, 1, CHOLMOD_REAL, common);
  for (size_t j = 0, at = 0; A && j < H->rows; ((integer *)A->p)[++j] = (integer)at)
    for (size_t k = H->start[j]; k < H->start[j + 1]; k++)
      if ((size_t)H->column[k] <= j) {
        ((integer *)A->i)[at] = H->column[k];
        ((double *)A->x)[at++] = H->value[k];
      }
  return A;
}

bt_status bt_sparse_analyze(const bt_sparse *H, bt_sparse_factor **factor) {
  bt_sparse_factor *f = *factor = calloc(1, sizeof *f);
  if (!f) return BT_NO_MEMORY;
  cholmod_l_start(&f->common);
  f->common.print = 0;
  f->common.supernodal = CHOLMOD_SUPERNODAL;
  f->common.quick_return_if_not_posdef = true;
  f->common.nmethods = 2;
  f->common.method[0].ordering = CHOLMOD_NATURAL;
  f->common.method[1].ordering = CHOLMOD_AMD;
  cholmod_sparse *A = upper_triangle(H, &f->common);
  f->L = A ? cholmod_l_analyze(A, &f->common) : NULL;
  cholmod_l_free_sparse(&A, &f->common);
  f->position = malloc((2 * H->rows + 1) * sizeof *f->position);
  if (!f->L || !f->position) return BT_NO_MEMORY;
  f->owner = f->position + H->rows;
  for (size_t j = 0; j < H->rows; j++) f->position[((integer *)f->L->Perm)[j]] = j;
  for (size_t s = 0; s < f->L->nsuper; s++) {
    supernode node = node_at(f->L, s);
    for (size_t j = 0; j < node.width; j++) f->owner[node.first + j] = s;
  }
  return bt_poll();
}

void bt_sparse_release(bt_sparse_factor *factor) {
  if (!factor) return;
  cholmod_l_free_factor(&factor->L, &factor->common);
  cholmod_l_finish(&factor->common);
  free(factor->position);
  free(factor->inverse);
  free(factor);
}

size_t bt_sparse_size(const bt_sparse_factor *factor) { return factor->L->n; }

double bt_sparse_bytes(const bt_sparse_factor *factor) {
  return 8.0 * (double)(factor->L->xsize + factor->L->ssize);
}

double bt_sparse_operations(const bt_sparse_factor *factor) { return factor->common.fl; }

bt_status bt_sparse_factorize(bt_sparse_factor *factor, const bt_sparse *H, double *pivots) {
  free(factor->inverse);
  factor->inverse = NULL;
  cholmod_sparse *A = upper_triangle(H, &factor->common);
  if (!A) return BT_NO_MEMORY;
  /* CHOLMOD asks for four threads whatever the machine has, and each change of the count rebuilds the pool.
   */
  int threads = omp_get_max_threads(), levels = omp_get_max_active_levels();
  omp_set_num_threads(1);
  omp_set_max_active_levels(0);
  cholmod_l_factorize(A, factor->L, &factor->common);
  omp_set_max_active_levels(levels);
  omp_set_num_threads(threads);
  int outcome = factor->common.status;
  cholmod_l_free_sparse(&A, &factor->common);
  if (outcome != CHOLMOD_OK) return outcome == CHOLMOD_NOT_POSDEF ? BT_SINGULAR : BT_NO_MEMORY;
  for (size_t j = 0; j < H->rows; j++) {
    supernode node = node_at(factor->L, factor->owner[j]);
    pivots[((integer *)factor->L->Perm)[j]] =
        ((double *)factor->L->x)[node.offset + (j - node.first) * (node.height + 1)];
  }
  return bt_poll();
}

bt_status bt_sparse_solve(bt_sparse_factor *factor, const bt_array *B, bool back, bt_array *out) {
  if (B->cols == 0) return BT_OK;
  BT_THREADS_FOR(bt_work(factor->L->xsize, 1, B->cols));
  cholmod_dense side = {B->rows, B->cols, bt_count(B), B->rows, B->data, NULL, CHOLMOD_REAL, CHOLMOD_DOUBLE};
  cholmod_dense *half = cholmod_l_solve(back ? CHOLMOD_Lt : CHOLMOD_P, factor->L, &side, &factor->common);
  cholmod_dense *X =
      half ? cholmod_l_solve(back ? CHOLMOD_Pt : CHOLMOD_L, factor->L, half, &factor->common) : NULL;
  bt_status status = X ? bt_poll() : BT_NO_MEMORY;
  if (X) memcpy(out->data, X->x, bt_count(B) * sizeof(double));
  cholmod_l_free_dense(&half, &factor->common);
  cholmod_l_free_dense(&X, &factor->common);
  return status;
}

/* The lower triangle of the inverse on the m rows under a supernode, from the later supernodes that own them.
 */
static void gather(const bt_sparse_factor *f, const integer *rows, size_t m, size_t *place, double *Z) {
  for (size_t j = 0; j < m;) {
    supernode node = node_at(f->L, f->owner[rows[j]]);
    for (size_t i = j, at = 0; i < m; i++) {
      while (node.rows[at] != rows[i]) at++;
      place[i] = at;
    }
    for (; j < m && (size_t)rows[j] < node.first + node.width; j++) {
      const double *column = f->inverse + node.offset + ((size_t)rows[j] - node.first) * node.height;
      for (size_t i = j; i < m; i++) Z[i + j * m] = column[place[i]];
    }
  }
}

/* Takahashi's equations for the block [L1; L2]: with T = L2 L1^-1 and Z the inverse on L2's rows, the
 * inverse's block is [(L1 L1')^-1 + T'Z T; -Z T]. */
static void invert_node(const bt_sparse_factor *f, supernode node, size_t *place, double *Z, double *T) {
  BT_THREADS_FOR(bt_work(node.height, node.height, node.width));
  int width = (int)node.width, height = (int)node.height, below = height - width, info = 0;
  const double *L = (const double *)f->L->x + node.offset;
  double *out = memcpy(f->inverse + node.offset, L, node.width * node.height * sizeof *L);
  LAPACK_dpotri("L", &width, out, &height, &info);
  if (below == 0) return;
  gather(f, node.rows + width, (size_t)below, place, Z);
  LAPACK_dlacpy("A", &below, &width, L + width, &height, T, &below);
  cblas_dtrsm(CblasColMajor, CblasRight, CblasLower, CblasNoTrans, CblasNonUnit, below, width, 1, L, height,
              T, below);
  cblas_dsymm(CblasColMajor, CblasLeft, CblasLower, below, width, -1, Z, below, T, below, 0, out + width,
              height);
  cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, width, width, below, -1, T, below, out + width, height,
              1, out, height);
}

bt_status bt_sparse_invert(bt_sparse_factor *factor) {
  if (factor->inverse) return BT_OK;
  size_t deepest = 0, largest = 0;
  for (size_t s = 0; s < factor->L->nsuper; s++) {
    supernode node = node_at(factor->L, s);
    size_t below = node.height - node.width;
    deepest = below > deepest ? below : deepest;
    largest = below * node.width > largest ? below * node.width : largest;
  }
  double *Z = bt_scratch(deepest * deepest + largest);
  size_t *place = malloc((deepest + 1) * sizeof *place);
  factor->inverse = bt_scratch(factor->L->xsize);
  bt_status status = Z && place && factor->inverse ? BT_OK : BT_NO_MEMORY;
  if (status == BT_OK) bt_advise_large(factor->inverse, factor->L->xsize * sizeof(double));
  for (size_t s = factor->L->nsuper; status == BT_OK && s-- > 0; status = bt_poll())
    invert_node(factor, node_at(factor->L, s), place, Z, Z + deepest * deepest);
  free(Z);
  free(place);
  if (status != BT_OK) {
    free(factor->inverse);
    factor->inverse = NULL;
  }
  return status;
}

/* Where row i of L's order stands in a supernode, at `low` or later; its height, if it has no such row. */
static size_t place_in(supernode node, size_t i, size_t low) {
  if (i < node.first + node.width) return i - node.first;
  for (size_t count = node.height - low; count > 1; count -= count / 2)
    low += (size_t)node.rows[low + count / 2] <= i ? count / 2 : 0;
  return (size_t)node.rows[low] == i ? low : node.height;
}

/* One entry of a row, in L's order. */
typedef struct {
  size_t position, place;
  double value;
} ordered_entry;

static int by_position(const void *a, const void *b) {
  const size_t i = ((const ordered_entry *)a)->position, j = ((const ordered_entry *)b)->position;
  return (i > j) - (i < j);
}

/* The entries in one supernode share the places of the later ones. False if the inverse lacks some entry. */
static bool form_of(const bt_sparse_factor *f, ordered_entry *row, size_t count, double *form) {
  qsort(row, count, sizeof *row, by_position);
  *form = 0;
  for (size_t b = 0; b < count;) {
    const supernode node = node_at(f->L, f->owner[row[b].position]);
    for (size_t a = b, low = 0; a < count; a++) {
      low = row[a].place = place_in(node, row[a].position, low);
      if (low == node.height) return false;
    }
    for (; b < count && row[b].position < node.first + node.width; b++) {
      const double *column = f->inverse + node.offset + row[b].place * node.height;
      double sum = row[b].value * column[row[b].place];
      for (size_t a = b + 1; a < count; a++) sum += 2 * row[a].value * column[row[a].place];
      *form += row[b].value * sum;
    }
  }
  return true;
}

bool bt_sparse_forms(const bt_sparse_factor *factor, const bt_sparse *A, double *out) {
  if (!factor->inverse) return false;
  bool found = true;
#pragma omp parallel reduction(&& : found) if (A->rows > 2000)
  {
    ordered_entry *row = malloc((A->cols + 1) * sizeof *row);
    found = row != NULL;
#pragma omp for
    for (size_t i = 0; i < A->rows; i++) {
      if (!row) continue;
      const size_t first = A->start[i], count = A->start[i + 1] - first;
      for (size_t k = 0; k < count; k++)
        row[k] = (ordered_entry){factor->position[A->column[first + k]], 0, A->value[first + k]};
      found = form_of(factor, row, count, out + i) && found;
    }
    free(row);
  }
  return found;
}

double bt_sparse_trace(const bt_sparse_factor *factor, const bt_sparse *G) {
  double trace = 0;
  for (size_t row = 0; row < G->rows; row++) {
    const size_t j = factor->position[row];
    const supernode node = node_at(factor->L, factor->owner[j]);
    const double *column = factor->inverse + node.offset + (j - node.first) * node.height;
    for (size_t k = G->start[row]; k < G->start[row + 1]; k++) {
      const size_t i = factor->position[G->column[k]];
      const size_t place = i < j ? node.height : place_in(node, i, 0);
      if (place < node.height) trace += (i == j ? 1 : 2) * G->value[k] * column[place];
    }
  }
  return trace;
}
