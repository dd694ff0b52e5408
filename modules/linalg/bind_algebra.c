/* linalg.algebra: the methods of an array that factor it: solve, svd, eigenvalues and cond. */
#include <limits.h>
#include <math.h>
#include <string.h>

#include "data/arrange.h"
#include "data/bind.h"
#include "data/reduce.h"
#include "linalg/algebra.h"

/* Pushes a copy of the first argument for LAPACK to overwrite. The job holds `copies` arrays of its size. */
static bt_array *push_factorable(lua_State *L, const char *who, double copies) {
  const bt_array *a = bt_check_array(L, 1);
  if (a->rows > INT_MAX || a->cols > INT_MAX)
    bt_error(L, "%s: a side of the matrix may not exceed %d", who, INT_MAX);
  bt_check_memory(L, copies * (double)bt_count(a) * sizeof(double), who);
  if (!isfinite(bt_reduce_norm(a->data, bt_count(a), INFINITY)))
    for (size_t i = 0; i < bt_count(a); i++)
      if (!isfinite(a->data[i]))
        bt_error(L, "%s: the matrix must be finite, but row %zu, column %zu is %s", who, i % a->rows + 1,
                 i / a->rows + 1, isnan(a->data[i]) ? "missing (NaN)" : "infinite");
  return bt_push_copy(L, a);
}

static size_t shorter_side(const bt_array *a) { return a->rows < a->cols ? a->rows : a->cols; }

/* A:solve(b) -> x */
static int l_solve(lua_State *L) {
  const bt_array *b = bt_check_array(L, 2);
  bt_array *a = push_factorable(L, "solve", 2);
  if (b->rows != a->rows || b->cols > INT_MAX)
    bt_error(L, "solve: %s needs %zu rows on the right, not %s", bt_data_shape_of(a).text, a->rows,
             bt_data_shape_of(b).text);
  bt_array *work = bt_push_zeros(L, a->rows > a->cols ? a->rows : a->cols, b->cols, true);
  for (size_t j = 0; j < b->cols; j++) memcpy(bt_column(work, j), bt_column(b, j), b->rows * sizeof(double));
  bt_status status = bt_count(a) > 0 && b->cols > 0 ? bt_algebra_solve(a, work) : BT_OK;
  if (status == BT_SINGULAR)
    bt_error(L, "solve: the matrix is singular, or too ill-conditioned to tell; A:svd() shows its rank");
  bt_check_status(L, status);
  bt_array_slice(work, 0, bt_data_push(L, a->cols, b->cols, b->is_matrix));
  return 1;
}

/* A:svd() -> U, s, V */
static int l_svd(lua_State *L) {
  const bt_array *given = bt_check_array(L, 1);
  if (!bt_algebra_svd_fits(given->rows, given->cols, true))
    bt_error(L, "svd: %s needs more working space than LAPACK's 32-bit integers can count",
             bt_data_shape_of(given).text);
  bt_array *a = push_factorable(L, "svd", 4);
  size_t k = shorter_side(a);
  bt_array *vt = bt_push_matrix(L, k, a->cols), *u = bt_push_matrix(L, a->rows, k), *s = bt_push_vector(L, k);
  if (k > 0) bt_check_status(L, bt_algebra_svd(a, u->data, s->data, vt->data));
  bt_array_transpose(vt, bt_push_matrix(L, a->cols, k));
  return 3;
}

static int l_eigenvalues(lua_State *L) {
  bt_array *a = push_factorable(L, "eigenvalues", 2);
  if (a->rows != a->cols)
    bt_error(L, "eigenvalues: a square, symmetric matrix expected, got %s", bt_data_shape_of(a).text);
  if (!bt_algebra_is_symmetric(a)) bt_error(L, "eigenvalues: the matrix is not symmetric");
  bt_array *values = bt_push_vector(L, a->rows);
  if (a->rows > 0) bt_check_status(L, bt_algebra_eigenvalues(a, values->data));
  return 1;
}

/* A:cond() -> the largest singular value over the smallest */
static int l_cond(lua_State *L) {
  bt_array *a = push_factorable(L, "cond", 2);
  size_t k = shorter_side(a);
  if (k == 0) bt_error(L, "cond: the matrix is empty");
  double *s = bt_push_vector(L, k)->data;
  bt_check_status(L, bt_algebra_svd(a, NULL, s, NULL));
  lua_pushnumber(L, s[k - 1] > 0 ? s[0] / s[k - 1] : INFINITY);
  return 1;
}

/* svd_fits(rows, cols) -> whether LAPACK can decompose a matrix of that size */
static int l_svd_fits(lua_State *L) {
  lua_pushboolean(L, bt_algebra_svd_fits(bt_check_size(L, 1, "rows"), bt_check_size(L, 2, "cols"), true));
  return 1;
}

int bt_open_algebra(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"solve", l_solve}, {"svd", l_svd}, {"eigenvalues", l_eigenvalues}, {"cond", l_cond}, {NULL, NULL}};
  lua_newtable(L);
  luaL_newlib(L, methods);
  lua_setfield(L, -2, "methods");
  lua_pushcfunction(L, l_svd_fits);
  lua_setfield(L, -2, "svd_fits");
  return 1;
}
