#include "data/cell.h"

#include <math.h>

#include "data/date.h"

enum { LONGEST_GROUPED = 64 };

static const char *const blanks[] = {" ", "\t", "\u00a0", "\u202f", "\u2009", "\ufeff", NULL};
static const char *const other_groupers[] = {" ", "'", "\u00a0", "\u202f", "\u2009", "\u2019", NULL};
static const char *const signs[] = {"+", "-", "\u2212", NULL};
static const char *const missing_words[] = {"na", "nan", "-nan", "n/a", "null", "?", NULL};

static size_t length_of(bt_span text) { return (size_t)(text.end - text.start); }

/* The length of the choice that the text starts, or ends, with; 0 for none. */
static size_t edge_length(bt_span text, const char *const *choices, bool at_end) {
  for (; *choices; choices++) {
    if (!at_end && **choices != *text.start) continue;
    size_t length = strlen(*choices);
    if (length <= length_of(text) && memcmp(at_end ? text.end - length : text.start, *choices, length) == 0)
      return length;
  }
  return 0;
}

bt_span bt_span_trim_blanks(bt_span text) {
  for (size_t length = 1; length > 0 && !bt_is_graphic(*text.start); text.start += length)
    length = edge_length(text, blanks, false);
  for (size_t length = 1; length > 0 && text.end > text.start && !bt_is_graphic(text.end[-1]);
       text.end -= length)
    length = edge_length(text, blanks, true);
  return text;
}

bool bt_span_is(bt_span text, const char *word) {
  const char *p = text.start;
  for (; p < text.end && *word; p++, word++)
    if ((*p >= 'A' && *p <= 'Z' ? *p + ('a' - 'A') : *p) != *word) return false;
  return p == text.end && !*word;
}

static const char *skip_digits(const char *p, const char *end) {
  while (p < end && bt_is_digit(*p)) p++;
  return p;
}

/* Unsigned digits in groups of three, as in 1,234,567.5 or 1 234,5. */
static bt_cell_kind read_grouped(bt_span text, double *value) {
  const char *p = skip_digits(text.start, text.end), *grouper = p;
  if (p == text.start || p - text.start > 3 || *text.start == '0' || length_of(text) > LONGEST_GROUPED)
    return BT_CELL_TEXT;
  size_t length = *p == ',' || *p == '.' ? 1 : edge_length((bt_span){p, text.end}, other_groupers, false);
  while (length > 0 && p + length < text.end && memcmp(p, grouper, length) == 0 &&
         skip_digits(p + length, text.end) == p + length + 3)
    p += length + 3;
  if (p == grouper) return BT_CELL_TEXT;
  bool has_fraction = p < text.end;
  if (has_fraction &&
      ((*p != '.' && *p != ',') || *p == *grouper || skip_digits(p + 1, text.end) != text.end))
    return BT_CELL_TEXT;
  *value = bt_decimal_compose_long(text.start, text.end, has_fraction ? p + 1 - text.end : 0);
  if (has_fraction) return *p == '.' ? BT_CELL_POINT : BT_CELL_COMMA;
  return *grouper == ',' ? BT_CELL_POINT : *grouper == '.' ? BT_CELL_COMMA : BT_CELL_NUMBER;
}

static bt_cell_kind read_unsigned(bt_span text, unsigned reading, double *value) {
  if (bt_span_is(text, "inf") || bt_span_is(text, "infinity")) {
    *value = INFINITY;
    return BT_CELL_NUMBER;
  }
  if (!bt_is_digit(*text.start) && *text.start != '.' && *text.start != ',') return BT_CELL_TEXT;
  bt_decimal number;
  /* A comma just past the end is the separator. */
  char other_mark = memchr(text.start, ',', length_of(text)) ? ',' : '.';
  const char *end = bt_decimal_scan(text.start, other_mark, &number);
  if (end && end == text.end) return bt_cell_of_decimal(number, reading, value);
  return read_grouped(text, value);
}

static bool is_run(bt_span text) {
  const char *p = text.start;
  while (p < text.end && *p == *text.start) p++;
  return p == text.end;
}

/* What a spreadsheet shows in place of a value, in any language: #DIV/0!, #NOM?, #N/A, #####, Err:502. */
static bool is_error_cell(bt_span text) {
  if (length_of(text) == 7 && memcmp(text.start, "Err:5", 5) == 0) return true;
  if (*text.start != '#' || length_of(text) < 3) return false;
  if (is_run(text) || bt_span_is(text, "#nv")) return true;
  if (length_of(text) == 4 && (text.start[1] | 0x20) == 'n' && text.start[2] == '/') return true;
  for (const char *p = text.start; p < text.end; p++)
    if (*p == ' ' || (*p >= 'a' && *p <= 'z')) return false;
  return text.end[-1] == '!' || text.end[-1] == '?';
}

/* An en or em dash, as typeset tables have, or a run of them. */
static bool is_typeset_dashes(bt_span text) {
  const char *p = text.start;
  while (text.end - p >= 3 && (memcmp(p, "\u2013", 3) == 0 || memcmp(p, "\u2014", 3) == 0)) p += 3;
  return p == text.end;
}

static bool is_missing(bt_span text) {
  if (is_run(text) && (*text.start == '-' || (*text.start == '*' && length_of(text) >= 3))) return true;
  for (const char *const *word = missing_words; *word && length_of(text) <= 4; word++)
    if (bt_span_is(text, *word)) return true;
  return is_error_cell(text) || is_typeset_dashes(text);
}

bt_cell_kind bt_cell_read(bt_span text, unsigned reading, double *value) {
  *value = NAN;
  if (text.start == text.end) return BT_CELL_EMPTY;
  if (!bt_is_digit(*text.start) && is_missing(text)) return BT_CELL_MISSING;
  bool is_iso =
      length_of(text) >= 10 && text.start[4] == '-' && text.start[7] == '-'; /* no number, at any rate */
  if (is_iso) return bt_date_read(text, reading, value);
  size_t sign = edge_length(text, signs, false);
  bt_cell_kind kind = read_unsigned((bt_span){text.start + sign, text.end}, reading, value);
  if (kind == BT_CELL_TEXT) return bt_date_read(text, reading, value);
  if (sign > 0 && *text.start != '+') *value = -*value;
  return kind;
}
