/* Arrays and columns to and from open files, and the two ends of an atomic write. Failures of the system come
 * back as nil and a message, as in Lua's io library. */
#include <errno.h>

#include "data/binary.h"
#include "data/bind.h"
#include "data/output.h"

static int push_result(lua_State *L, int error) {
  if (bt_interrupted) bt_check_status(L, BT_INTERRUPTED);
  errno = error;
  return luaL_fileresult(L, error == 0, NULL);
}

/* read_binary(file, kind, size, swapped, rows [, cols]) -> an array, filled by columns */
static int l_read_binary(lua_State *L) {
  FILE *file = bt_data_check_file(L, 1);
  bt_binary_type type = {*luaL_checkstring(L, 2), bt_check_size(L, 3, "the size"), lua_toboolean(L, 4)};
  luaL_argcheck(L, type.size == 1 || type.size == 2 || type.size == 4 || type.size == 8, 3, "no such type");
  bt_array *a = bt_data_push_sized(L, 5, "data.read");
  if (fread(a->data, type.size, bt_count(a), file) != bt_count(a))
    return push_result(L, ferror(file) ? errno : EIO);
  bt_binary_widen(type, bt_count(a), a->data);
  return 1;
}

/* write_binary(file, array): its doubles, by columns, in this machine's byte order */
static int l_write_binary(lua_State *L) {
  const bt_array *a = bt_check_array(L, 2);
  return push_result(
      L, fwrite(a->data, sizeof(double), bt_count(a), bt_data_check_file(L, 1)) == bt_count(a) ? 0 : errno);
}

/* Points the spans at the strings of the list on top of the stack, which keeps them alive. */
static void gather_texts(lua_State *L, size_t rows, bt_span *texts) {
  for (size_t i = 0, length; i < rows; i++) {
    if (lua_rawgeti(L, -1, (lua_Integer)i + 1) != LUA_TSTRING)
      bt_error(L, "data.write: row %zu of a column of text holds a %s", i + 1, luaL_typename(L, -1));
    const char *text = lua_tolstring(L, -1, &length);
    if (strlen(text) != length) bt_error(L, "data.write: the text in row %zu holds a NUL byte", i + 1);
    texts[i] = (bt_span){text, text + length};
    lua_pop(L, 1);
  }
}

/* Describes the parts in the list at index 2; a matrix is one column after another. */
static void gather_columns(lua_State *L, size_t rows, bt_output_column *column, bt_span *texts) {
  for (lua_Integer k = 1; lua_rawgeti(L, 2, k) != LUA_TNIL; k++) {
    const bt_array *a = bt_test_array(L, -1);
    for (size_t j = 0; a && j < a->cols; j++)
      *column++ = (bt_output_column){.values = bt_column(a, j), .is_dates = bt_data_is_dates(L, -1)};
    if (!a) {
      gather_texts(L, rows, texts);
      *column++ = (bt_output_column){.texts = texts, .always_quoted = lua_toboolean(L, 5)};
      texts += rows;
    }
    lua_pop(L, 1);
  }
}

/* write_rows(file, parts, rows, separator [, always_quoted]), where a part is an array or a list of strings
 */
static int l_write_rows(lua_State *L) {
  lua_settop(L, 5);
  luaL_checktype(L, 2, LUA_TTABLE);
  size_t rows = bt_check_size(L, 3, "the rows"), width = 0, lists = 0;
  for (lua_Integer k = 1; lua_rawgeti(L, 2, k) != LUA_TNIL; k++) {
    const bt_array *a = bt_test_array(L, -1);
    if ((a ? a->rows : lua_rawlen(L, -1)) != rows)
      bt_error(L, "data.write: column %lld no longer has the table's %zu rows", k, rows);
    width += a ? a->cols : 1;
    lists += !a;
    lua_pop(L, 1);
  }
  bt_output_column *columns = bt_push_block(L, width, sizeof *columns);
  gather_columns(L, rows, columns, bt_push_block(L, lists * rows, sizeof(bt_span)));
  int error = bt_output_rows(bt_data_check_file(L, 1), columns, width, rows, *luaL_checkstring(L, 4));
  if (error == EDOM)
    bt_error(L, "data.write: a column of dates holds a time that is no date of the years 1 to 9999");
  return push_result(L, error);
}

/* begin_write(path) -> the target and a new temporary file beside it; only the target for a device or a pipe
 */
static int l_begin_write(lua_State *L) {
  bt_output_paths paths;
  int error = bt_output_begin(luaL_checkstring(L, 1), &paths);
  if (error) return push_result(L, error);
  lua_pushstring(L, paths.target);
  lua_pushstring(L, paths.temporary);
  return paths.temporary[0] ? 2 : (lua_pop(L, 1), 1);
}

/* commit_write(temporary, target) */
static int l_commit_write(lua_State *L) {
  errno = bt_output_commit(luaL_checkstring(L, 1), luaL_checkstring(L, 2));
  return luaL_fileresult(L, errno == 0, NULL);
}

void bt_data_add_files(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"read_binary", l_read_binary}, {"write_binary", l_write_binary}, {"write_rows", l_write_rows},
      {"begin_write", l_begin_write}, {"commit_write", l_commit_write}, {NULL, NULL},
  };
  bt_data_register(L, BT_DATA_MODULE, functions);
}
