/* The Gram matrix of many sparse rows, in pieces. Rows whose largest entry is in the same column lie close
 * together and touch few columns between them, so their products are summed in a small dense block, and each
 * row is fetched once and not for each of its entries. */
#include "linalg/gram.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "linalg/products.h"

/* The columns of a block, which are the bits of a mask; and how many rows ahead are fetched. */
enum { WIDTH = BT_BLOCK_WIDTH, AHEAD = 4 };

/* Bytes in a line of the cache. */
enum { LINE = 64 };

/* Pieces with more entries than this many times A's own save nothing on a plain product. */
enum { MOST_GROWTH = 2 };

typedef struct {
  double sum[WIDTH][WIDTH];
  size_t used;
  int32_t column[WIDTH];
  uint64_t touches[WIDTH]; /* by column, those that share a row with it */
  uint8_t place[];         /* by column of A, one more than its place here */
} block;

static size_t key_of(const bt_sparse *A, size_t i) {
  size_t best = A->start[i];
  for (size_t k = best; k < A->start[i + 1]; k++) best = fabs(A->value[k]) > fabs(A->value[best]) ? k : best;
  return best < A->start[i + 1] ? (size_t)A->column[best] : 0;
}

/* A stable counting sort of the rows in `from`, or of all in their order, which leaves the keys' starts. */
static void sort_rows(const bt_gram_job *job, const uint32_t *key, const uint32_t *from, uint32_t *to) {
  const bt_sparse *A = job->A;
  memset(job->groups, 0, (A->cols + 1) * sizeof *job->groups);
  for (size_t i = 0; i < A->rows; i++) job->groups[key[i]].first++;
  for (size_t j = 0; j < A->cols; j++) job->groups[j + 1].first += job->groups[j].first;
  for (size_t r = A->rows; r-- > 0;) {
    const uint32_t i = from ? from[r] : (uint32_t)r;
    to[--job->groups[key[i]].first] = i;
  }
}

/* Within a group, rows that start in the same column follow each other: they often have all theirs in common.
 */
void bt_gram_group(bt_gram_job *job) {
  const bt_sparse *A = job->A;
  uint32_t *largest = job->order + A->rows, *first = largest + A->rows, *by_first = first + A->rows;
#pragma omp parallel for
  for (size_t i = 0; i < A->rows; i++) {
    largest[i] = (uint32_t)(A->start[i + 1] - A->start[i] > WIDTH ? A->cols : key_of(A, i));
    first[i] = A->start[i] < A->start[i + 1] ? (uint32_t)A->column[A->start[i]] : 0;
  }
  sort_rows(job, first, NULL, by_first);
  sort_rows(job, largest, by_first, job->order);
}

/* Empties the block into the pieces, or just counts what it holds. */
static void flush(const bt_gram_job *job, block *b, bt_gram_group_start *at) {
  for (size_t c = 0; c < b->used; c++) {
    if (job->pieces) {
      size_t k = at->entries;
      for (uint64_t left = b->touches[c]; left; left &= left - 1) {
        const int other = __builtin_ctzll(left);
        job->pieces->column[k] = b->column[other];
        job->pieces->value[k++] = b->sum[c][other];
        b->sum[c][other] = 0;
      }
      job->pieces->start[at->rows + 1] = k;
      job->owners[at->rows] = b->column[c] + 1;
    }
    at->rows++;
    at->entries += (size_t)__builtin_popcountll(b->touches[c]);
    b->place[b->column[c]] = 0;
    b->touches[c] = 0;
  }
  b->used = 0;
}

static bool has_room(const bt_sparse *A, const block *b, size_t i) {
  size_t needed = b->used;
  for (size_t k = A->start[i]; k < A->start[i + 1]; k++) needed += !b->place[A->column[k]];
  return needed <= WIDTH;
}

static void add_row(const bt_gram_job *job, block *b, size_t i) {
  const bt_sparse *A = job->A;
  const size_t count = A->start[i + 1] - A->start[i];
  const int32_t *column = A->column + A->start[i];
  const double *value = A->value + A->start[i];
  uint8_t place[WIDTH];
  uint64_t mask = 0;
  for (size_t k = 0; k < count; k++) {
    if (!b->place[column[k]]) {
      b->column[b->used++] = column[k];
      b->place[column[k]] = (uint8_t)b->used;
    }
    place[k] = b->place[column[k]] - 1;
    mask |= (uint64_t)1 << place[k];
  }
  for (size_t k = 0; k < count; k++) b->touches[place[k]] |= mask;
  if (job->pieces)
    BT_SIMD(bt_products)->add_outer(value, place, count, b->used, job->weights ? job->weights[i] : 1, b->sum);
}

static void fetch_ahead(const bt_gram_job *job, size_t at) {
  const bt_sparse *A = job->A;
  if (at + 2 * (size_t)AHEAD >= A->rows) return;
  __builtin_prefetch(A->start + job->order[at + 2 * (size_t)AHEAD]);
  const size_t i = job->order[at + AHEAD];
  __builtin_prefetch(A->column + A->start[i]);
  __builtin_prefetch(A->column + A->start[i + 1]);
  if (!job->pieces) return;
  for (size_t k = A->start[i]; k < A->start[i + 1] + 7; k += 8) __builtin_prefetch(A->value + k);
  if (job->weights) __builtin_prefetch(job->weights + i);
}

static bt_gram_group_start add_group(const bt_gram_job *job, block *b, size_t j) {
  bt_gram_group_start at = job->groups[j];
  for (size_t r = at.first; r < job->groups[j + 1].first; r++) {
    const size_t i = job->order[r];
    fetch_ahead(job, r);
    if (!has_room(job->A, b, i)) flush(job, b, &at);
    add_row(job, b, i);
  }
  flush(job, b, &at);
  return at;
}

bool bt_gram_pays(const bt_gram_job *job) {
  return job->groups[job->A->cols].entries <= MOST_GROWTH * bt_entries(job->A);
}

bt_status bt_gram_pieces(bt_gram_job *job) {
  const size_t groups = job->A->cols;
  bool enough = true;
#pragma omp parallel reduction(&& : enough)
  {
    const size_t bytes = (sizeof(block) + groups + LINE) / LINE * LINE;
    block *b = aligned_alloc(LINE, bytes);
    if (b) memset(b, 0, bytes);
    enough = b != NULL;
#pragma omp for schedule(dynamic, 16)
    for (size_t j = 0; j < groups; j++) {
      if (!b) continue;
      const bt_gram_group_start end = add_group(job, b, j);
      if (job->pieces) continue;
      job->groups[j].rows = end.rows;
      job->groups[j].entries = end.entries;
    }
    free(b);
  }
  size_t rows = 0, entries = 0;
  for (size_t j = 0; !job->pieces && j <= groups; j++) {
    const bt_gram_group_start own = job->groups[j];
    job->groups[j] = (bt_gram_group_start){own.first, rows, entries};
    rows += own.rows;
    entries += own.entries;
  }
  return enough ? BT_OK : BT_NO_MEMORY;
}
