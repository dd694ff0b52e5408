#include "data/sheet.h"

#include <math.h>
#include <stdlib.h>
#include <unistr.h>

#include "data/date.h"
#include "data/xml.h"

/* The format's own limits. A cell's 32,767 characters take 7 bytes each if they are escaped. */
enum { MOST_ROWS = 1 << 20, MOST_COLUMNS = 1 << 14, LONGEST_CELL = 1 << 18 };
enum { DAY = 86400, LONGEST_CLOCK = 10000 * 3600 /* seconds that a time alone can spell */ };

static const char misplaced[] = "is damaged: a cell is out of order, or beyond the edge of a sheet";
static const char too_large[] = "has a sheet that is too large; delete any stray cells far from its table";

typedef struct {
  char *bytes;
  size_t size, room;
} buffer;

typedef struct {
  size_t end, fields; /* of its text, which is not yet padded to the sheet's width */
} row;

typedef struct {
  bt_xml_reader reader;
  const bt_sheet *sheet;
  size_t style_count;
  buffer strings, string_starts, text, rows;
  size_t row_number, column; /* of the cell being read, from 1 */
  char type[sizeof "inlineStr"], style;
  bool in_value, in_phonetics, has_formula;
  size_t length;
  char value[LONGEST_CELL + BT_DECIMAL_LOOKAHEAD];
  bt_sheet_outcome outcome;
} reading;

/* Room for `count` more bytes at the buffer's end, or NULL after a fault. */
static char *extend(reading *r, buffer *b, size_t count) {
  if (b->size + count > r->sheet->most) r->reader.fault = too_large;
  if (r->reader.fault) return NULL;
  if (b->size + count >= b->room) {
    size_t room = 2 * (b->size + count) + 1;
    char *bytes = realloc(b->bytes, room);
    if (!bytes) {
      r->reader.fault = bt_xml_no_memory;
      return NULL;
    }
    *b = (buffer){bytes, b->size, room};
  }
  b->size += count;
  return b->bytes + b->size - count;
}

static void append(reading *r, buffer *b, const void *bytes, size_t count) {
  char *place = extend(r, b, count);
  if (place) memcpy(place, bytes, count);
}

static size_t row_count(const reading *r) { return r->rows.size / sizeof(row); }

/* Turns each _x000D_ of the value into its character. */
static void unescape(reading *r) {
  char *out = r->value;
  for (const char *p = r->value; *p;) {
    bool is_escape =
        p[0] == '_' && p[1] == 'x' && strspn(p + 2, "0123456789ABCDEFabcdef") == 4 && p[6] == '_';
    ucs4_t code = is_escape ? (ucs4_t)strtoul(p + 2, NULL, 16) : 0;
    int length = code ? u8_uctomb((uint8_t *)out, code, 3) : -1;
    if (length > 0) {
      out += length;
      p += strlen("_x000D_");
    } else {
      *out++ = *p++;
    }
  }
  *out = 0;
}

/* The day numbers of 1900 count a 29 February that never was. */
static double seconds_of(const bt_sheet *sheet, double days) {
  const double to_1970 = sheet->from_1904 ? 24107 : 25569 - (days < 60);
  return rint((days - to_1970) * DAY * 1000) / 1000; /* a spreadsheet keeps milliseconds */
}

static char *write_clock(double days, char *out) {
  long milliseconds = lrint(days * DAY * 1000), seconds = milliseconds / 1000;
  out += snprintf(out, BT_DECIMAL_TEXT, "%ld:%02ld:%02ld", seconds / 3600, seconds / 60 % 60, seconds % 60);
  return milliseconds % 1000 ? out + snprintf(out, sizeof ".000", ".%03ld", milliseconds % 1000) : out;
}

/* 1.234 gets a fourth place, so that no other cell can make it a thousand times as much. */
static char *write_number(double x, char decimal, char *out) {
  char *end = bt_decimal_write(x, out), *point = memchr(out, '.', (size_t)(end - out));
  if (point && end - point == 4 && !memchr(point, 'e', 4)) *end++ = '0';
  if (point) *point = decimal;
  return end;
}

/* Spells the value anew, as its style means it. */
static void respell_number(reading *r) {
  double x;
  if (!(bt_cell_read(bt_span_trim((bt_span){r->value, r->value + r->length}), 0, &x) & BT_CELL_VALUES))
    return;
  char *end = NULL;
  bool is_clock = r->style == 'c' ? x * DAY < LONGEST_CLOCK : x < 1 && !r->sheet->from_1904;
  if (r->style != 'n' && x >= 0)
    end = is_clock ? write_clock(x, r->value) : bt_date_write(seconds_of(r->sheet, x), false, r->value);
  if (!end) end = write_number(x, r->sheet->decimal, r->value);
  *end = 0;
}

static const char *shared_string(reading *r) {
  char *end;
  size_t index = strtoul(r->value, &end, 10), start;
  if (end == r->value || index >= r->string_starts.size / sizeof start) {
    r->reader.fault = "is damaged: a cell refers to a text that it lacks";
    return "";
  }
  memcpy(&start, r->string_starts.bytes + index * sizeof start, sizeof start);
  return r->strings.bytes + start;
}

static const char *text_of_cell(reading *r) {
  if (r->length == 0) return "";
  if (strcmp(r->type, "s") == 0) return shared_string(r);
  if (strcmp(r->type, "e") == 0) return "#N/A";
  if (strcmp(r->type, "b") == 0) return r->value[0] == '1' || r->value[0] == 't' ? "1" : "0";
  if (r->type[0] == 0 || strcmp(r->type, "n") == 0)
    respell_number(r);
  else
    unescape(r);
  return r->value;
}

static void append_field(reading *r, const char *text) {
  if (!strpbrk(text, "\t\r\n\"")) return append(r, &r->text, text, strlen(text));
  append(r, &r->text, "\"", 1);
  for (const char *p = text; *p; p++) append(r, &r->text, *p == '"' ? "\"\"" : p, *p == '"' ? 2 : 1);
  append(r, &r->text, "\"", 1);
}

/* Cells that have only a style are left out, so that they do not widen the sheet. */
static void end_cell(reading *r) {
  r->outcome.uncomputed += r->has_formula && r->length == 0 && strcmp(r->type, "str") != 0;
  const char *text = text_of_cell(r);
  if (!*text) return;
  if (r->row_number == 0 || r->row_number < row_count(r)) r->reader.fault = misplaced;
  while (row_count(r) < r->row_number && !r->reader.fault)
    append(r, &r->rows, &(row){r->text.size, 0}, sizeof(row));
  if (r->reader.fault) return;
  row *last = (row *)r->rows.bytes + r->row_number - 1;
  if (r->column <= last->fields) r->reader.fault = misplaced;
  size_t tabs = r->column - (last->fields > 0 ? last->fields : 1);
  char *gap = r->reader.fault ? NULL : extend(r, &r->text, tabs);
  if (gap) memset(gap, '\t', tabs);
  append_field(r, text);
  *last = (row){r->text.size, r->column};
  if (r->column > r->outcome.width) r->outcome.width = r->column;
}

/* A cell or a row that does not give its place follows the one before. */
static void start_cell(reading *r, const char **attributes) {
  size_t column = 0;
  for (const char *p = bt_xml_attribute(attributes, "r"); bt_is_letter(*p) && column <= MOST_COLUMNS; p++)
    column = 26 * column + (size_t)((*p | 0x20) - 'a' + 1);
  r->column = column ? column : r->column + 1;
  if (r->column > MOST_COLUMNS) r->reader.fault = misplaced;
  const char *type = bt_xml_attribute(attributes, "t");
  *(char *)mempcpy(r->type, type, strnlen(type, sizeof r->type - 1)) = 0;
  size_t style = strtoul(bt_xml_attribute(attributes, "s"), NULL, 10);
  r->style = (char)(style < r->style_count ? r->sheet->styles[style] : 'n');
  r->has_formula = false;
  r->length = 0;
}

static void start_row(reading *r, const char **attributes) {
  size_t number = strtoul(bt_xml_attribute(attributes, "r"), NULL, 10);
  r->row_number = number ? number : r->row_number + 1;
  if (r->row_number > MOST_ROWS) r->reader.fault = misplaced;
  r->column = 0;
}

static bool is(const char *name, const char *known) {
  return name[0] == known[0] && strcmp(name, known) == 0;
}

/* Shared strings <si> and cells <c> hold their text alike: in a <v>, or in <t>s outside a phonetic guide. */
static void on_start(bt_xml_reader *reader, const char *name, const char **attributes) {
  reading *r = (reading *)reader;
  if (is(name, "c")) start_cell(r, attributes);
  if (is(name, "row")) start_row(r, attributes);
  if (is(name, "si") || is(name, "is")) r->length = 0;
  if (is(name, "f")) r->has_formula = true;
  if (is(name, "rPh")) r->in_phonetics = true;
  r->in_value = is(name, "v") || (is(name, "t") && !r->in_phonetics);
}

static void on_text(bt_xml_reader *reader, const char *text, size_t length) {
  reading *r = (reading *)reader;
  if (!r->in_value) return;
  if (r->length + length >= LONGEST_CELL) {
    reader->fault = "is damaged: a cell is longer than any spreadsheet allows";
    return;
  }
  memcpy(r->value + r->length, text, length);
  r->length += length;
}

static void on_end(bt_xml_reader *reader, const char *name) {
  reading *r = (reading *)reader;
  r->in_value = false;
  r->value[r->length] = 0;
  if (is(name, "rPh")) r->in_phonetics = false;
  if (is(name, "c") && r->column > 0) end_cell(r);
  if (is(name, "si")) {
    unescape(r);
    append(r, &r->string_starts, &r->strings.size, sizeof r->strings.size);
    append(r, &r->strings, r->value, strlen(r->value) + 1);
  }
  if (is(name, "c") || is(name, "si")) r->length = 0;
}

/* Gives each row that has cells the sheet's width, and its line end. */
static const char *pad(const reading *r, bt_text *text) {
  const row *rows = (const row *)r->rows.bytes;
  size_t size = r->text.size + row_count(r), start = 0;
  for (size_t i = 0; i < row_count(r); i++) size += rows[i].fields ? r->outcome.width - rows[i].fields : 0;
  if (size > r->sheet->most) return too_large;
  char *out = text->bytes = malloc(size + BT_DECIMAL_LOOKAHEAD);
  if (!out) return bt_xml_no_memory;
  for (size_t i = 0; i < row_count(r); i++) {
    size_t tabs = rows[i].fields ? r->outcome.width - rows[i].fields : 0;
    out = mempcpy(out, r->text.bytes + start, rows[i].end - start);
    out = (char *)memset(out, '\t', tabs) + tabs;
    *out++ = '\n';
    start = rows[i].end;
  }
  bt_text_cut(text, size);
  return NULL;
}

const char *bt_sheet_read(FILE *archive, const bt_sheet *sheet, bt_text *text, bt_sheet_outcome *outcome) {
  reading *r = calloc(1, sizeof *r);
  if (!r) return bt_xml_no_memory;
  r->reader = (bt_xml_reader){on_start, on_end, on_text, NULL};
  r->sheet = sheet;
  r->style_count = strlen(sheet->styles);
  const char *fault = sheet->strings_part ? bt_xml_read(archive, sheet->strings_part, &r->reader) : NULL;
  if (!fault || fault == bt_xml_absent) fault = bt_xml_read(archive, sheet->part, &r->reader);
  if (!fault) fault = pad(r, text);
  *outcome = r->outcome;
  free(r->strings.bytes);
  free(r->string_starts.bytes);
  free(r->text.bytes);
  free(r->rows.bytes);
  free(r);
  return fault;
}
