/* The loops over the cells of an ESRI grid. */
#include <math.h>

#include "data/bind.h"
#include "data/cell.h"

/* The mark is often the least float, which the header and the cells round to different digits. */
static bool is_no_data(double value, double mark) {
  const double only_a_mark = 1e30, float_rounding = 1e-5;
  return value == mark || (fabs(mark) > only_a_mark && fabs(value / mark - 1) < float_rounding);
}

/* read_grid(text, from, count, mark) -> a vector of the first `count` words, how many words there are, and
 * the offset of the first that is no number, if any. Cells that equal the mark are missing. */
static int l_read_grid(lua_State *L) {
  const bt_text *text = bt_data_check_text(L);
  size_t from = bt_check_size(L, 2, "the offset"), count = bt_check_size(L, 3, "the cells"), found = 0;
  double mark = luaL_checknumber(L, 4);
  luaL_argcheck(L, from <= text->size, 2, "outside the text");
  double *values = bt_push_vector(L, count)->data;
  const char *p = text->bytes + from;
  for (; !bt_interrupted; found++) {
    while (*p && (unsigned char)*p <= ' ') p++;
    bt_span word = {p, p};
    while ((unsigned char)*word.end > ' ') word.end++;
    double value;
    bt_cell_kind kind = bt_cell_read(word, 0, &value);
    if (kind == BT_CELL_EMPTY || kind == BT_CELL_TEXT || kind >= BT_CELL_DATE) break;
    if (found < count) values[found] = is_no_data(value, mark) ? NAN : value;
    p = word.end;
  }
  bt_check_status(L, bt_poll());
  lua_pushinteger(L, (lua_Integer)found);
  if (!*p) return 2;
  lua_pushinteger(L, p - text->bytes);
  return 3;
}

/* fill_grid(values, cells, rows, cols, mark) -> a matrix with each value in its cell, counted by columns from
 * 0, and the mark in the others and for missing values; or nil and a row whose cell an earlier one has */
static int l_fill_grid(lua_State *L) {
  const bt_array *values = bt_check_array(L, 1), *cells = bt_check_array(L, 2);
  double mark = luaL_checknumber(L, 5);
  luaL_argcheck(L, values->rows == cells->rows, 2, "a cell for each value expected");
  bt_array *grid = bt_data_push_sized(L, 3, "the grid");
  size_t count = bt_count(grid);
  for (size_t k = 0; k < count; k++) grid->data[k] = NAN;
  for (size_t i = 0; i < values->rows; i++) {
    luaL_argcheck(L, cells->data[i] >= 0 && cells->data[i] < (double)count, 2, "outside the grid");
    double *cell = grid->data + (size_t)cells->data[i];
    if (!isnan(*cell)) {
      lua_pushnil(L);
      lua_pushinteger(L, (lua_Integer)i + 1);
      return 2;
    }
    *cell = isnan(values->data[i]) ? mark : values->data[i];
  }
  for (size_t k = 0; k < count; k++) grid->data[k] = isnan(grid->data[k]) ? mark : grid->data[k];
  return 1;
}

void bt_data_add_grid(lua_State *L) {
  static const luaL_Reg functions[] = {{"read_grid", l_read_grid}, {"fill_grid", l_fill_grid}, {NULL, NULL}};
  bt_data_register(L, BT_DATA_MODULE, functions);
}
