/* linalg.cells: rows of a sparse matrix that have the same columns, as those in one cell of a product of
 * splines do, folded into a triangle. */
#include <math.h>
#include <omp.h>
#include <string.h>

#include "linalg/binding.h"
#include "linalg/products.h"

/* Rows that join a triangle at once, which keeps them in the nearest cache. */
enum { BATCH = 112 };

/* The multiplier of Fibonacci hashing. */
static const uint64_t GOLDEN = 0x9E3779B97F4A7C15U;

static size_t length_of(const bt_sparse *A, size_t i) { return A->start[i + 1] - A->start[i]; }

static bool alike(const bt_sparse *A, size_t i, size_t j) {
  return length_of(A, i) == length_of(A, j) &&
         memcmp(A->column + A->start[i], A->column + A->start[j], length_of(A, i) * sizeof *A->column) == 0;
}

/* Numbers the cells from 0, and returns how many there are. `table` is `size` zeros, a power of two above
 * the rows; it comes to hold one more than the first row of each cell. */
static size_t number_cells(const bt_sparse *A, size_t *table, size_t size, size_t *cell) {
  size_t count = 0;
  for (size_t i = 0; i < A->rows; i++) {
    uint64_t hash = 0;
    for (size_t k = A->start[i]; k < A->start[i + 1]; k++) {
      uint64_t mixed = (uint64_t)A->column[k] * GOLDEN;
      hash += mixed ^ mixed >> 29;
    }
    size_t at = (hash * GOLDEN >> 32) & (size - 1);
    while (table[at] && !alike(A, i, table[at] - 1)) at = (at + 1) & (size - 1);
    if (!table[at]) table[at] = i + 1;
    cell[i] = table[at] == i + 1 ? count++ : cell[table[at] - 1];
  }
  return count;
}

/* The height of the working space for rows of that many entries, in whole pairs of cache lines. */
static size_t lead_for(size_t width) { return (width + BATCH) / 16 * 16; }

/* A cell's rows lie all over the matrix, so the coming ones are asked for early: first their places, and then
 * their entries. */
__attribute__((always_inline)) static inline void fetch_ahead(const bt_sparse *A, const double *b,
                                                              const size_t *rows, size_t count) {
  enum { AHEAD = 8, FURTHER = 2 * AHEAD, CACHE_LINE = 8 };
  if (count <= FURTHER) return;
  __builtin_prefetch(A->start + rows[FURTHER]);
  __builtin_prefetch(b + rows[FURTHER]);
  for (size_t k = A->start[rows[AHEAD]]; k < A->start[rows[AHEAD] + 1]; k += CACHE_LINE)
    __builtin_prefetch(A->value + k);
  __builtin_prefetch(A->value + A->start[rows[AHEAD] + 1]);
}

/* Folds `count` rows of [A b] into `out`, from its row `first` on. Returns how many rows it has made. */
static size_t fold_cell(const bt_sparse *A, const double *b, const double *w, const size_t *rows,
                        size_t count, double *room, bt_sparse *out, size_t first) {
  const size_t length = length_of(A, rows[0]), width = length + 1, lead = lead_for(width);
  size_t height = 0;
  for (size_t next = 0; next < count;) {
    for (; height < lead && next < count; height++, next++) {
      const size_t i = rows[next];
      fetch_ahead(A, b, rows + next, count - next);
      const double root = w ? sqrt(w[i]) : 1, *a = A->value + A->start[i];
      for (size_t k = 0; k < length; k++) room[height + k * lead] = root * a[k];
      room[height + length * lead] = root * b[i];
    }
    for (; height % 16; height++)
      for (size_t k = 0; k < width; k++) room[height + k * lead] = 0;
    height = BT_SIMD(bt_products)->triangulate(room, height, width, lead, room + width * lead);
  }
  height = bt_min(height, count);
  for (size_t r = 0; r < height; r++) {
    const size_t at = out->start[first + r];
    memcpy(out->column + at, A->column + A->start[rows[0]], length * sizeof *A->column);
    out->column[at + length] = (int32_t)A->cols;
    for (size_t k = 0; k < width; k++) out->value[at + k] = room[r + k * lead];
  }
  return height;
}

/* Closes the gaps that cells of low rank have left. */
static void close_up(bt_sparse *out, const size_t *first, const size_t *made, size_t count) {
  size_t rows = 0, entries = 0;
  for (size_t c = 0; c < count; c++) {
    const size_t at = out->start[first[c]], width = length_of(out, first[c]);
    memmove(out->column + entries, out->column + at, made[c] * width * sizeof *out->column);
    memmove(out->value + entries, out->value + at, made[c] * width * sizeof *out->value);
    for (size_t r = 0; r < made[c]; r++, entries += width) out->start[rows++] = entries;
  }
  out->rows = rows;
  out->start[rows] = entries;
}

/* fold(A, b, w, most) -> rows with the Gram matrix of [A b] under the weights; nil if there
 * are more cells than `most` */
static int l_fold(lua_State *L) {
  const bt_sparse *A = bt_check_sparse(L, 1);
  const bt_array *b = bt_check_array(L, 2), *w = bt_opt_array(L, 3);
  size_t most = bt_opt_size(L, 4), n = A->rows, size = 2;
  BT_NEED(L, bt_count(b) == n && (!w || bt_count(w) == n));
  while (size < 2 * n) size *= 2;
  size_t *table = memset(bt_push_block(L, size, sizeof *table), 0, size * sizeof *table);
  size_t *cell = bt_push_block(L, 2 * n, sizeof *cell), *order = cell + n;
  size_t count = number_cells(A, table, size, cell);
  if (count > most) return 0;
  /* A cell's rows are order[from[c]] up to order[from[c + 1]], and its triangle starts at row first[c]. */
  size_t *from = bt_push_block(L, 2 * (count + 1), sizeof *from), *first = from + count + 1;
  memset(from, 0, 2 * (count + 1) * sizeof *from);
  for (size_t i = 0; i < n; i++) from[cell[i]]++;
  for (size_t c = 0; c < count; c++) from[c + 1] += from[c];
  for (size_t i = n; i-- > 0;) order[--from[cell[i]]] = i;
  size_t entries = 0, widest = 0;
  for (size_t c = 0; c < count; c++) {
    size_t width = length_of(A, order[from[c]]) + 1, height = bt_min(from[c + 1] - from[c], width);
    first[c + 1] = first[c] + height;
    entries += height * width;
    widest = width > widest ? width : widest;
  }
  size_t each = (lead_for(widest) + widest + 2 + 7) / 8 * 8 * widest;
  double *room = bt_push_vector(L, (size_t)omp_get_max_threads() * each)->data;
  size_t *made = bt_push_block(L, count, sizeof *made);
  bt_sparse *out = bt_push_sparse(L, first[count], A->cols + 1, entries);
  for (size_t c = 0; c < count; c++)
    for (size_t r = first[c]; r < first[c + 1]; r++)
      out->start[r + 1] = out->start[r] + length_of(A, order[from[c]]) + 1;
#pragma omp parallel for schedule(dynamic) if (n > 10000)
  for (size_t c = 0; c < count; c++)
    if (!bt_interrupted)
      made[c] = fold_cell(A, b->data, w ? w->data : NULL, order + from[c], from[c + 1] - from[c],
                          room + (size_t)omp_get_thread_num() * each, out, first[c]);
  bt_check_status(L, bt_poll());
  close_up(out, first, made, count);
  return 1;
}

int bt_open_cells(lua_State *L) {
  static const luaL_Reg functions[] = {{"fold", l_fold}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
