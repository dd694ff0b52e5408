/* linalg.blocks: cutting, placing and scaling parts of dense arrays. Offsets count from 0. */
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "data/elementwise.h"
#include "data/reduce.h"
#include "linalg/binding.h"

/* Entries that are worth threads, and those of a long column that one takes at a time. */
enum { THREADED = 200000, PIECE = 16384 };

/* empty(rows [, cols]) -> an uninitialized array: pages that are never written cost no memory */
static int l_empty(lua_State *L) {
  size_t rows = bt_opt_size(L, 1);
  if (lua_isnoneornil(L, 2))
    bt_push_vector(L, rows);
  else
    bt_push_matrix(L, rows, bt_opt_size(L, 2));
  return 1;
}

/* constant(n, value) -> a vector of it */
static int l_constant(lua_State *L) {
  const double value = luaL_checknumber(L, 2);
  const bt_array *out = bt_push_vector(L, bt_opt_size(L, 1));
  bt_fill(out->data, out->rows, value);
  return 1;
}

/* cut(A, row, col, rows, cols [, "L" | "U"]) -> that block, or its triangle with zeros elsewhere */
static int l_cut(lua_State *L) {
  const bt_array *A = bt_check_array(L, 1);
  size_t row = bt_opt_size(L, 2), col = bt_opt_size(L, 3), rows = bt_opt_size(L, 4), cols = bt_opt_size(L, 5);
  char part = luaL_optstring(L, 6, "")[0];
  BT_NEED(L, row + rows <= A->rows && col + cols <= A->cols);
  bt_array *out = part ? bt_push_zeros(L, rows, cols, true) : bt_push_matrix(L, rows, cols);
#pragma omp parallel for if (cols > 1 && rows * cols > THREADED)
  for (size_t j = 0; j < cols; j++) {
    size_t first = part == 'L' ? bt_min(j, rows) : 0, last = part == 'U' ? bt_min(j + 1, rows) : rows;
    memcpy(bt_column(out, j) + first, bt_column(A, col + j) + row + first, (last - first) * sizeof(double));
  }
  return 1;
}

/* place(A, B, row, col [, factor]) -> A, with that block set to B or, given a factor, increased by factor B
 */
static int l_place(lua_State *L) {
  bt_array *A = bt_check_array(L, 1);
  const bt_array *B = bt_check_array(L, 2);
  size_t row = bt_opt_size(L, 3), col = bt_opt_size(L, 4);
  bool adds = !lua_isnoneornil(L, 5);
  double factor = luaL_optnumber(L, 5, 1);
  BT_NEED(L, row + B->rows <= A->rows && col + B->cols <= A->cols);
  const bool whole = B->rows == A->rows; /* the columns then follow each other in both, and count as one */
  const size_t height = whole ? bt_count(B) : B->rows, pieces = height / PIECE + 1;
#pragma omp parallel for if (A != B && bt_count(B) > THREADED)
  for (size_t job = 0; job < pieces * (whole ? 1 : B->cols); job++) {
    const size_t j = job / pieces, first = job % pieces * PIECE, count = bt_min(PIECE, height - first);
    double *to = bt_column(A, col + j) + row + first;
    const double *from = bt_column(B, j) + first;
    if (!adds) {
      memmove(to, from, count * sizeof *to);
      continue;
    }
#pragma omp simd
    for (size_t i = 0; i < count; i++) to[i] += factor * from[i];
  }
  lua_settop(L, 1);
  return 1;
}

/* diagonal(A [, corner]) -> the diagonal from that corner on */
static int l_diagonal(lua_State *L) {
  const bt_array *A = bt_check_array(L, 1);
  size_t corner = bt_opt_size(L, 2), n = bt_min(A->rows, A->cols);
  BT_NEED(L, corner <= n);
  double *out = bt_push_vector(L, n - corner)->data;
  for (size_t i = corner; i < n; i++) out[i - corner] = bt_column(A, i)[i];
  return 1;
}

/* scale_rows(A, d) -> diag(d) A */
static int l_scale_rows(lua_State *L) {
  const bt_array *A = bt_check_array(L, 1), *d = bt_check_array(L, 2);
  BT_NEED(L, bt_count(d) == A->rows);
  bt_array *out = bt_push_like(L, A);
#pragma omp parallel for if (bt_count(A) > THREADED)
  for (size_t j = 0; j < A->cols; j++) {
    double *to = bt_column(out, j);
    const double *from = bt_column(A, j);
#pragma omp simd
    for (size_t i = 0; i < A->rows; i++) to[i] = d->data[i] * from[i];
  }
  return 1;
}

/* scale_columns(A, d [, origin, ones]) -> the columns d_j (A_j - origin_j), after that many of ones */
static int l_scale_columns(lua_State *L) {
  const bt_array *A = bt_check_array(L, 1), *d = bt_check_array(L, 2), *origin = bt_opt_array(L, 3);
  BT_NEED(L, bt_count(d) == A->cols && (!origin || bt_count(origin) == A->cols));
  size_t ones = bt_opt_size(L, 4);
  bt_array *out = bt_push_matrix(L, A->rows, ones + A->cols);
  for (size_t i = 0; i < ones * A->rows; i++) out->data[i] = 1;
#pragma omp parallel for if (bt_count(A) > THREADED)
  for (size_t j = 0; j < A->cols; j++) {
    double *to = bt_column(out, ones + j), shift = origin ? origin->data[j] : 0;
    const double *from = bt_column(A, j);
#pragma omp simd
    for (size_t i = 0; i < A->rows; i++) to[i] = d->data[j] * (from[i] - shift);
  }
  return 1;
}

/* take_columns(A, indices) -> those columns */
static int l_take_columns(lua_State *L) {
  const bt_array *A = bt_check_array(L, 1), *indices = bt_check_indices(L, 2, A->cols);
  bt_array *out = bt_push_matrix(L, A->rows, bt_count(indices));
#pragma omp parallel for if (bt_count(out) > THREADED)
  for (size_t j = 0; j < out->cols; j++)
    memcpy(bt_column(out, j), bt_column(A, (size_t)indices->data[j] - 1), A->rows * sizeof(double));
  return 1;
}

/* row_products(A [, B, weights]) -> the weighted sum along each row of A times B, or of A squared */
static int l_row_products(lua_State *L) {
  const bt_array *A = bt_check_array(L, 1), *B = lua_isnoneornil(L, 2) ? A : bt_check_array(L, 2);
  const bt_array *w = bt_opt_array(L, 3);
  BT_NEED(L, A->rows == B->rows && A->cols == B->cols && (!w || bt_count(w) == A->cols));
  double *out = bt_push_zeros(L, A->rows, 1, false)->data;
  enum { STRETCH = 2048 };
#pragma omp parallel for if (bt_count(A) > THREADED)
  for (size_t first = 0; first < A->rows; first += STRETCH)
    for (size_t j = 0, last = bt_min(first + STRETCH, A->rows); j < A->cols; j++) {
      const double *a = bt_column(A, j), *b = bt_column(B, j), weight = w ? w->data[j] : 1;
#pragma omp simd
      for (size_t i = first; i < last; i++) out[i] += weight * a[i] * b[i];
    }
  return 1;
}

/* column_squares(A [, weights]) -> each column's weighted sum of squares */
static int l_column_squares(lua_State *L) {
  const bt_array *A = bt_check_array(L, 1), *w = bt_opt_array(L, 2);
  BT_NEED(L, !w || bt_count(w) == A->rows);
  double *out = bt_push_vector(L, A->cols)->data;
#pragma omp parallel for if (A->cols > 1 && bt_count(A) > THREADED)
  for (size_t j = 0; j < A->cols; j++) {
    const double *a = bt_column(A, j);
    if (!w && A->rows > 100) {
      out[j] = bt_reduce_dot(a, a, A->rows);
      continue;
    }
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < A->rows; i++) sum += (w ? w->data[i] : 1) * a[i] * a[i];
    out[j] = sum;
  }
  return 1;
}

/* column_ranges(A) -> least, greatest: a vector each. NaN is passed over. */
static int l_column_ranges(lua_State *L) {
  const bt_array *A = bt_check_array(L, 1);
  double *least = bt_push_vector(L, A->cols)->data, *greatest = bt_push_vector(L, A->cols)->data;
#pragma omp parallel for if (A->cols > 1 && bt_count(A) > THREADED)
  for (size_t j = 0; j < A->cols; j++) {
    const double *a = bt_column(A, j);
    bt_reduce_range range = bt_reduce_extent(a, A->rows);
    if (isnan(range.low)) {
      range = (bt_reduce_range){INFINITY, -INFINITY};
      for (size_t i = 0; i < A->rows; i++)
        range = (bt_reduce_range){fmin(range.low, a[i]), fmax(range.high, a[i])};
    }
    least[j] = range.low;
    greatest[j] = range.high;
  }
  return 2;
}

static int reduce_pair(lua_State *L, double (*reduce)(const double *, const double *, size_t)) {
  const bt_array *a = bt_check_array(L, 1), *b = bt_check_array(L, 2);
  BT_NEED(L, bt_count(a) == bt_count(b));
  lua_pushnumber(L, reduce(a->data, b->data, bt_count(a)));
  return 1;
}

/* magnitude(a, b) -> |a|'|b| */
static int l_magnitude(lua_State *L) { return reduce_pair(L, bt_reduce_magnitude); }

/* largest_share(v, sizes) -> the largest |v| / size, where a size of 0 counts as 1 */
static int l_largest_share(lua_State *L) { return reduce_pair(L, bt_reduce_largest_share); }

static int choose(lua_State *L, bt_each_op op) {
  const double bound = lua_tonumber(L, 2);
  const bt_array *A = bt_check_array(L, 1), *B = lua_isnumber(L, 2) ? NULL : bt_check_array(L, 2);
  BT_NEED(L, !B || bt_count(B) == bt_count(A));
  bt_each(op, (bt_each_operand){A->data, false}, (bt_each_operand){B ? B->data : &bound, !B}, bt_count(A),
          bt_push_like(L, A)->data);
  return 1;
}

/* lesser(A, B or a number) -> the lesser of each pair; B's where one is NaN. Likewise greater. */
static int l_lesser(lua_State *L) { return choose(L, BT_EACH_LESSER); }

static int l_greater(lua_State *L) { return choose(L, BT_EACH_GREATER); }

int bt_open_blocks(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"empty", l_empty},
      {"constant", l_constant},
      {"cut", l_cut},
      {"place", l_place},
      {"diagonal", l_diagonal},
      {"scale_rows", l_scale_rows},
      {"scale_columns", l_scale_columns},
      {"take_columns", l_take_columns},
      {"row_products", l_row_products},
      {"column_squares", l_column_squares},
      {"column_ranges", l_column_ranges},
      {"magnitude", l_magnitude},
      {"largest_share", l_largest_share},
      {"lesser", l_lesser},
      {"greater", l_greater},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
