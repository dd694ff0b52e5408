/* solvers.lasso: the problem of solvers/lasso.h. */
#include "linalg/binding.h"
#include "solvers/lasso/lasso.h"

#define LASSO_TYPE "batten.lasso"

/* Its user values keep A, b, w and the solver's memory alive. */
typedef struct {
  bt_lasso *lasso;
  size_t rows, cols;
} handle;

static const double *check_values(lua_State *L, int index, size_t count) {
  const bt_array *values = bt_check_array(L, index);
  BT_NEED(L, bt_count(values) == count);
  return values->data;
}

/* A dense matrix, or the transpose of a sparse one, whose rows are the compressed columns. */
static bt_columns check_columns(lua_State *L, int index) {
  const bt_sparse *T = bt_test_sparse(L, index);
  if (T) return (bt_columns){T->cols, T->rows, &bt_sparse_columns, T->value, T->start, T->column};
  const bt_array *A = bt_check_array(L, index);
  return (bt_columns){A->rows, A->cols, BT_SIMD(bt_dense_columns), A->data, NULL, NULL};
}

/* new(columns, b, w [, z]) -> a problem, to start from z. The first three must not change afterwards. */
static int l_new(lua_State *L) {
  lua_settop(L, 4);
  const bt_columns A = check_columns(L, 1);
  const double *b = check_values(L, 2, A.rows), *w = check_values(L, 3, A.rows);
  const double *z = lua_isnil(L, 4) ? NULL : check_values(L, 4, A.cols);
  void *memory = bt_push_block(L, bt_lasso_bytes(&A), 1);
  lua_insert(L, 4);
  handle *problem = lua_newuserdatauv(L, sizeof *problem, 4);
  *problem = (handle){bt_lasso_start(memory, &A, b, w, z), A.rows, A.cols};
  luaL_setmetatable(L, LASSO_TYPE);
  for (int kept = 1; kept <= 4; kept++) {
    lua_pushvalue(L, kept);
    lua_setiuservalue(L, -2, kept);
  }
  return 1;
}

/* aim(problem, b [, w]), which must not change afterwards either. */
static int l_aim(lua_State *L) {
  const handle *problem = luaL_checkudata(L, 1, LASSO_TYPE);
  const double *w = lua_isnoneornil(L, 3) ? NULL : check_values(L, 3, problem->rows);
  bt_lasso_aim(problem->lasso, check_values(L, 2, problem->rows), w);
  lua_settop(L, w ? 3 : 2);
  for (int kept = lua_gettop(L); kept >= 2; kept--) lua_setiuservalue(L, 1, kept);
  return 0;
}

static double *set_vector(lua_State *L, const char *field, size_t count) {
  double *values = bt_push_vector(L, count)->data;
  lua_setfield(L, -2, field);
  return values;
}

/* solve(problem, lambda, ridge, pull, side, whole, tolerance, persist) -> a table with the fields of the
 * answer */
static int l_solve(lua_State *L) {
  const handle *problem = luaL_checkudata(L, 1, LASSO_TYPE);
  const size_t p = problem->cols;
  const bt_lasso_penalty penalty = {check_values(L, 2, p), check_values(L, 3, p), check_values(L, 4, p),
                                    check_values(L, 5, p)};
  const bool whole = lua_toboolean(L, 6);
  const double tolerance = luaL_optnumber(L, 7, 0);
  lua_newtable(L);
  bt_lasso_answer answer = {.z = set_vector(L, "z", p), .residual = set_vector(L, "residual", problem->rows)};
  if (whole) {
    answer.correlation = set_vector(L, "correlation", p);
    answer.signs = set_vector(L, "signs", p);
  }
  bt_check_status(L,
                  bt_lasso_solve(problem->lasso, &penalty, whole, tolerance, lua_toboolean(L, 8), &answer));
  lua_pushinteger(L, (lua_Integer)answer.steps);
  lua_setfield(L, -2, "steps");
  lua_pushboolean(L, answer.independent);
  lua_setfield(L, -2, "independent");
  lua_pushboolean(L, answer.descended);
  lua_setfield(L, -2, "descended");
  lua_pushboolean(L, answer.crowded);
  lua_setfield(L, -2, "crowded");
  return 1;
}

int bt_open_lasso(lua_State *L) {
  static const luaL_Reg functions[] = {{"new", l_new}, {"aim", l_aim}, {"solve", l_solve}, {NULL, NULL}};
  luaL_newmetatable(L, LASSO_TYPE);
  luaL_newlib(L, functions);
  return 1;
}
