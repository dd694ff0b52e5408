/* A text file as an object that the Lua reader questions. Offsets count bytes from 0, and a dialect is a
 * table with the fields of bt_dialect. */
#include <errno.h>
#include <limits.h>
#include <math.h>

#include "base/memory.h"
#include "data/bind.h"
#include "data/repeats.h"
#include "data/rows.h"

#define TEXT_TYPE "batten.text"

enum { ENOUGH_BYTES = 1 << 18, ENOUGH_TEXT = 1 << 21, ENOUGH_ROWS = 8 };

static void set_integer(lua_State *L, const char *key, size_t value) {
  lua_pushinteger(L, (lua_Integer)value);
  lua_setfield(L, -2, key);
}

static void set_boolean(lua_State *L, const char *key, bool value) {
  lua_pushboolean(L, value);
  lua_setfield(L, -2, key);
}

static size_t line_number(const bt_text *text, size_t offset) {
  return 1 + bt_text_count_lines(text->bytes, text->bytes + offset);
}

static int check_lines(lua_State *L, const char *path, bt_text *text) {
  size_t start = bt_text_first_long_line(text);
  if (start == text->size) return 1;
  size_t line = line_number(text, start);
  bt_text_free(text);
  bt_error(L, "%s: line %zu is longer than %d MiB, which is the limit", path, line, BT_LONGEST_LINE >> 20);
}

bt_text *bt_data_push_text(lua_State *L) {
  bt_text *text = bt_push_block(L, 1, sizeof *text);
  *text = (bt_text){0};
  luaL_setmetatable(L, TEXT_TYPE);
  return text;
}

/* load_text(file, path [, encoding]) -> text, to be closed. Nothing has been read from the file. */
static int l_load_text(lua_State *L) {
  int file = fileno(bt_data_check_file(L, 1));
  const char *path = luaL_checkstring(L, 2), *encoding = luaL_optstring(L, 3, NULL);
  bt_text *text = bt_data_push_text(L);
  int error = bt_text_load(file, (size_t)(bt_memory_limit() / 2), encoding, text);
  size_t fault = error ? text->size : bt_text_first_fault(text);
  if (!error && fault == text->size) return check_lines(L, path, text);
  size_t line = !error || error == EILSEQ ? line_number(text, fault) : 0;
  bool is_nul = !error && text->bytes[fault] == 0;
  bt_text_free(text);
  if (bt_interrupted) bt_check_status(L, BT_INTERRUPTED);
  if (error == EFBIG)
    bt_error(L, "%s is too large: a file may take half the memory, %.3g GB here, and a pipe 1 GiB", path,
             bt_memory_limit() / 2e9);
  if (error == ENOTSUP && encoding)
    bt_error(L, "%s: unknown encoding \"%s\"; `iconv -l` lists them", path, encoding);
  if (line == 0) bt_error(L, "cannot read %s: %s", path, strerror(error));
  if (is_nul && line > 2) /* in UTF-16, the first line end has one */
    bt_error(L, "%s: line %zu holds a NUL byte, so the file is damaged or is not text", path, line);
  const char *other_cause =
      line == 1 ? ". If it is not text at all: a workbook's name must end in .xlsx, and a gzip file's in .gz"
                : "";
  bt_error(L, "%s: line %zu is not %s text%s; name the file's encoding, as in { encoding = \"%s\" }%s", path,
           line, encoding ? encoding : "UTF-8", is_nul ? " (it holds a NUL byte)" : "",
           is_nul ? "utf-16" : "windows-1252\" } or { encoding = \"utf-16", other_cause);
}

static int l_close(lua_State *L) {
  bt_text_free(luaL_checkudata(L, 1, TEXT_TYPE));
  return 0;
}

bt_text *bt_data_check_text(lua_State *L) {
  bt_text *text = luaL_checkudata(L, 1, TEXT_TYPE);
  luaL_argcheck(L, text->bytes, 1, "the text is closed");
  return text;
}

static const char *check_place(lua_State *L, int index, const bt_text *text) {
  lua_Integer offset = luaL_checkinteger(L, index);
  luaL_argcheck(L, offset >= 0 && (size_t)offset <= text->size, index, "outside the text");
  return text->bytes + offset;
}

static size_t size_field(lua_State *L, int table, const char *key) {
  lua_getfield(L, table, key);
  size_t value = (size_t)lua_tointeger(L, -1);
  lua_pop(L, 1);
  return value;
}

/* The dialect at index 2. It leaves on the stack what the result points into. */
static bt_dialect check_dialect(lua_State *L) {
  bt_dialect dialect = {.width = size_field(L, 2, "width"), .least_width = size_field(L, 2, "least_width")};
  lua_getfield(L, 2, "separator");
  dialect.separator = *luaL_checkstring(L, -1);
  lua_getfield(L, 2, "is_all_text");
  dialect.is_all_text = lua_toboolean(L, -1);
  lua_getfield(L, 2, "has_labels");
  dialect.has_labels = lua_toboolean(L, -1);
  lua_getfield(L, 2, "missing");
  dialect.missing_count = lua_rawlen(L, -1);
  bt_span *words = bt_push_block(L, dialect.missing_count, sizeof *words);
  for (size_t i = 0, length; i < dialect.missing_count; i++) {
    lua_rawgeti(L, -2, (lua_Integer)i + 1);
    luaL_checktype(L, -1, LUA_TSTRING);
    const char *word = lua_tolstring(L, -1, &length);
    words[i] = (bt_span){word, word + length};
    lua_pop(L, 1);
  }
  dialect.missing = words;
  return dialect;
}

static int l_size(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)bt_data_check_text(L)->size);
  return 1;
}

/* text:line_number(offset) */
static int l_line_number(lua_State *L) {
  const bt_text *text = bt_data_check_text(L);
  lua_pushinteger(L, (lua_Integer)line_number(text, (size_t)(check_place(L, 2, text) - text->bytes)));
  return 1;
}

/* text:sub(from, to) -> the bytes from one offset up to another */
static int l_sub(lua_State *L) {
  const bt_text *text = bt_data_check_text(L);
  const char *start = check_place(L, 2, text), *end = check_place(L, 3, text);
  lua_pushlstring(L, start, end > start ? (size_t)(end - start) : 0);
  return 1;
}

/* text:skip(offset, lines) -> the start of the line that many further on, or back */
static int l_skip(lua_State *L) {
  const bt_text *text = bt_data_check_text(L);
  const char *p = check_place(L, 2, text);
  lua_Integer lines = luaL_checkinteger(L, 3);
  for (; lines > 0 && p < text->bytes + text->size; lines--) p = bt_text_next_line(p);
  for (; lines < 0 && p > text->bytes; lines++) {
    while (p > text->bytes && bt_is_line_end(p[-1])) p--; /* going back, blank lines do not count */
    while (p > text->bytes && !bt_is_line_end(p[-1])) p--;
  }
  lua_pushinteger(L, p - text->bytes);
  return 1;
}

/* text:skip_empty(offset) -> the start of the next line that holds more than separators and quotes */
static int l_skip_empty(lua_State *L) {
  const bt_text *text = bt_data_check_text(L);
  const char *start = check_place(L, 2, text), *p = start + strspn(start, " \t\r\n,;|\"");
  while (p > start && !bt_is_line_end(p[-1])) p--;
  lua_pushinteger(L, p - text->bytes);
  return 1;
}

static char letter_of(const bt_dialect *dialect, bt_field field) {
  double value;
  bt_cell_kind kind = bt_split_read(dialect, field.text, 0, &value);
  if (kind & BT_CELL_VALUES) return 'v';
  if (kind != BT_CELL_TEXT)
    return kind == BT_CELL_EMPTY && !(field.is_quoted && !dialect->separator) ? 'e' : 'm';
  return field.text.end[-1] == ':' || field.text.end[-1] == '=' ? 'k' : 't';
}

/* A line drawn across the page is text, although dashes or stars in a row of data are a missing value. */
static bool is_rule(const char *line) {
  size_t length = strspn(line, "-* \t,;|");
  return bt_is_line_end(line[length]) && (memmem(line, length, "--", 2) || memmem(line, length, "****", 4));
}

/* Pushes the record at *at as { shape, is_quoted }, and returns whether it holds a value. */
static bool push_record(lua_State *L, const bt_dialect *dialect, const char **at) {
  bool has_value = false, is_quoted = true, is_drawn = is_rule(*at);
  lua_createtable(L, 0, 8);
  luaL_Buffer shape;
  luaL_buffinit(L, &shape);
  for (bool more = true; more;) {
    bt_field field;
    more = bt_split_field(dialect, at, &field);
    if (luaL_bufflen(&shape) > BT_MOST_COLUMNS) continue;
    char letter = letter_of(dialect, field);
    if (is_drawn && letter == 'm') letter = 't';
    luaL_addchar(&shape, letter);
    has_value |= letter == 'v';
    is_quoted &= field.is_quoted;
  }
  luaL_pushresult(&shape);
  lua_setfield(L, -2, "shape");
  set_boolean(L, "is_quoted", is_quoted);
  return has_value;
}

/* text:survey(dialect, from, most) -> a list of Record, without the empty lines and comments. Long
 * records make it stop short of `most`, unless that is math.maxinteger. */
static int l_survey(lua_State *L) {
  const bt_text *text = bt_data_check_text(L);
  const char *start = check_place(L, 3, text), *at = start;
  lua_Integer most = luaL_checkinteger(L, 4), count = 0, with_values = 0;
  bt_dialect dialect = check_dialect(L);
  lua_newtable(L);
  for (bool after_gap = false; at < text->bytes + text->size && count < most && !bt_interrupted;) {
    bool has_enough = (with_values >= ENOUGH_ROWS && at - start > ENOUGH_BYTES) ||
                      (count >= ENOUGH_ROWS && at - start > ENOUGH_TEXT);
    if (has_enough && most < LUA_MAXINTEGER) break;
    bt_line_kind kind = bt_split_line_kind(&dialect, at);
    if (kind != BT_LINE_ROW) {
      after_gap |= kind == BT_LINE_EMPTY;
      at = bt_text_next_line(at);
      continue;
    }
    size_t offset = (size_t)(at - text->bytes);
    with_values += push_record(L, &dialect, &at);
    set_integer(L, "start", offset);
    set_integer(L, "stop", (size_t)(at - text->bytes));
    set_boolean(L, "after_gap", after_gap);
    lua_rawseti(L, -2, ++count);
    after_gap = false;
  }
  if (bt_interrupted) bt_check_status(L, BT_INTERRUPTED);
  return 1;
}

/* text:run_end(dialect, from, count, j) -> where the rows end that have `count` fields and no text in field j
 */
static int l_run_end(lua_State *L) {
  const bt_text *text = bt_data_check_text(L);
  const char *at = check_place(L, 3, text), *end = at;
  lua_Integer count = luaL_checkinteger(L, 4), column = luaL_checkinteger(L, 5);
  bt_dialect dialect = check_dialect(L);
  while (at < text->bytes + text->size && !bt_interrupted) {
    bt_line_kind kind = bt_split_line_kind(&dialect, at);
    if (kind == BT_LINE_COMMENT) break;
    lua_Integer j = 0;
    bool is_text = false;
    for (bool more = true; more;) {
      bt_field field;
      more = bt_split_field(&dialect, &at, &field);
      if (++j == column) is_text = strchr("tk", letter_of(&dialect, field));
    }
    if (kind == BT_LINE_EMPTY) continue;
    if (is_text || j != count) break;
    end = at;
  }
  lua_pushinteger(L, end - text->bytes);
  return 1;
}

/* text:cut(offset) drops the lines from there on. */
static int l_cut(lua_State *L) {
  bt_text *text = bt_data_check_text(L);
  bt_text_cut(text, (size_t)(check_place(L, 2, text) - text->bytes));
  return 0;
}

static void push_field(lua_State *L, bt_field field) {
  size_t length = (size_t)(field.text.end - field.text.start);
  if (*field.text.start != '\'' && !(field.is_quoted && memchr(field.text.start, '"', length))) {
    lua_pushlstring(L, field.text.start, length);
    return;
  }
  luaL_Buffer buffer;
  char *room = luaL_buffinitsize(L, &buffer, length);
  luaL_pushresultsize(&buffer, bt_split_unescape(field, room));
}

/* text:fields(dialect, offset) -> the trimmed texts of one record */
static int l_fields(lua_State *L) {
  const bt_text *text = bt_data_check_text(L);
  const char *at = check_place(L, 3, text);
  bt_dialect dialect = check_dialect(L);
  lua_newtable(L);
  bool more = at < text->bytes + text->size;
  for (lua_Integer j = 1; more && j <= BT_MOST_COLUMNS; j++) {
    bt_field field;
    more = bt_split_field(&dialect, &at, &field);
    field.text = bt_span_trim(field.text);
    push_field(L, field);
    lua_rawseti(L, -2, j);
  }
  return 1;
}

static void push_outcome(lua_State *L, const bt_text *text, bt_rows_outcome outcome) {
  lua_newtable(L);
  set_integer(L, "rows", outcome.rows);
  set_integer(L, "empty_rows", outcome.empty_rows);
  set_integer(L, "comments", outcome.comments);
  set_integer(L, "marked_rows", outcome.marked_rows);
  set_integer(L, "reached", (size_t)(outcome.reached - text->bytes));
  set_boolean(L, "is_ragged", outcome.fault == BT_ROWS_RAGGED);
  set_boolean(L, "is_unclosed", outcome.fault == BT_ROWS_UNCLOSED);
}

/* text:read(dialect, from, to, readings [, reading]) -> a vector for each column, its set of kinds, and the
 * outcome. A column is read under its own reading and the common one. */
static int l_read(lua_State *L) {
  const bt_text *text = bt_data_check_text(L);
  bt_span lines = {check_place(L, 3, text), check_place(L, 4, text)};
  luaL_checktype(L, 5, LUA_TTABLE);
  lua_Integer common = luaL_optinteger(L, 6, 0);
  bt_dialect dialect = check_dialect(L);
  luaL_argcheck(L, dialect.least_width > 0 && lines.start <= lines.end, 2, "no table");
  bt_rows_plan plan = bt_rows_divide(&dialect, lines);
  size_t room = plan.first_row[plan.parts];
  bt_check_memory(L, (double)text->size + (double)room * (double)dialect.width * sizeof(double), "the table");
  bt_rows_column *columns = bt_push_block(L, dialect.width, sizeof *columns);
  lua_newtable(L);
  for (size_t j = 0; j < dialect.width; j++) {
    lua_rawgeti(L, 5, (lua_Integer)j + 1);
    columns[j] = (bt_rows_column){.reading = (unsigned)(lua_tointeger(L, -1) | common)};
    columns[j].values = bt_push_vector(L, room)->data;
    lua_rawseti(L, -3, (lua_Integer)j + 1);
    lua_pop(L, 1);
  }
  bt_rows_outcome outcome;
  bt_check_status(L, bt_rows_read(&dialect, &plan, columns, &outcome));
  lua_newtable(L);
  for (size_t j = 0; j < dialect.width; j++) {
    lua_rawgeti(L, -2, (lua_Integer)j + 1);
    bt_check_array(L, -1)->rows = outcome.rows;
    lua_pushinteger(L, columns[j].kinds);
    lua_rawseti(L, -3, (lua_Integer)j + 1);
    lua_pop(L, 1);
  }
  push_outcome(L, text, outcome);
  return 3;
}

/* text:collect(dialect, from, places) -> the texts of a column that was read from there as places */
static int l_collect(lua_State *L) {
  const bt_text *text = bt_data_check_text(L);
  const char *origin = check_place(L, 3, text);
  const bt_array *places = bt_check_array(L, 4);
  bt_dialect dialect = check_dialect(L);
  size_t *earlier = bt_push_block(L, places->rows, sizeof *earlier);
  bt_check_status(L, bt_repeats_find(&dialect, origin, places->data, places->rows, earlier));
  lua_createtable(L, places->rows < INT_MAX ? (int)places->rows : 0, 0);
  for (size_t i = 0; i < places->rows; i++) {
    if (bt_interrupted) bt_check_status(L, BT_INTERRUPTED);
    if (earlier[i] < i)
      lua_rawgeti(L, -1, (lua_Integer)earlier[i] + 1);
    else
      push_field(L, bt_field_at(&dialect, origin, places->data[i]));
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

/* The kind and value of the string at the index, which lacks the padding that the scanner needs. */
static bt_cell_kind read_string(lua_State *L, int index, const bt_dialect *dialect, unsigned reading,
                                double *value) {
  char padded[1024 + BT_DECIMAL_LOOKAHEAD];
  size_t length;
  const char *cell = luaL_checklstring(L, index, &length);
  *value = NAN;
  if (length > sizeof padded - BT_DECIMAL_LOOKAHEAD) return BT_CELL_TEXT;
  memset(mempcpy(padded, cell, length), 0, BT_DECIMAL_LOOKAHEAD);
  return bt_split_read(dialect, (bt_span){padded, padded + length}, reading, value);
}

/* read_cell(text [, reading]) -> its kind and value */
static int l_read_cell(lua_State *L) {
  double value;
  unsigned reading = (unsigned)luaL_optinteger(L, 2, 0);
  lua_pushinteger(L, read_string(L, 1, &(bt_dialect){.width = 1}, reading, &value));
  lua_pushnumber(L, value);
  return 2;
}

/* find_cell(texts, dialect, kinds) -> the first row whose kind is in the set, if any */
static int l_find_cell(lua_State *L) {
  luaL_checktype(L, 1, LUA_TTABLE);
  lua_Integer kinds = luaL_checkinteger(L, 3);
  bt_dialect dialect = check_dialect(L);
  for (lua_Integer row = 1; lua_rawgeti(L, 1, row) != LUA_TNIL; row++) {
    double value;
    if (lua_isstring(L, -1) && read_string(L, -1, &dialect, 0, &value) & kinds) {
      lua_pushinteger(L, row);
      return 1;
    }
    lua_pop(L, 1);
  }
  return 0;
}

static void push_constants(lua_State *L) {
#define CELL(name) set_integer(L, #name, BT_CELL_##name)
#define READ(name) set_integer(L, #name, BT_READ_##name)
  lua_newtable(L);
  CELL(EMPTY), CELL(MISSING), CELL(TEXT), CELL(NUMBER), CELL(POINT), CELL(COMMA), CELL(POINT_OR_GROUP);
  CELL(COMMA_OR_GROUP), CELL(DATE), CELL(DMY), CELL(MDY), CELL(DMY_OR_MDY), CELL(CLOCK), CELL(VALUES);
  READ(POINT_GROUPS), READ(COMMA_GROUPS), READ(MONTH_FIRST), READ(YEAR_FIRST), READ(PLACES);
  set_integer(L, "MOST_COLUMNS", BT_MOST_COLUMNS);
}

void bt_data_add_read(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"__gc", l_close},      {"__close", l_close},
      {"size", l_size},       {"line_number", l_line_number},
      {"sub", l_sub},         {"skip", l_skip},
      {"survey", l_survey},   {"fields", l_fields},
      {"read", l_read},       {"skip_empty", l_skip_empty},
      {"collect", l_collect}, {"run_end", l_run_end},
      {"cut", l_cut},         {NULL, NULL},
  };
  static const luaL_Reg functions[] = {
      {"load_text", l_load_text},
      {"read_cell", l_read_cell},
      {"find_cell", l_find_cell},
      {NULL, NULL},
  };
  luaL_newmetatable(L, TEXT_TYPE);
  luaL_setfuncs(L, methods, 0);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
  bt_data_register(L, BT_DATA_MODULE, functions);
  push_constants(L);
  lua_setfield(L, BT_DATA_MODULE, "cell");
}
