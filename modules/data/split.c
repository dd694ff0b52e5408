#include "data/split.h"

#include <math.h>

/* The quote that closes a field whose text starts at p, or NULL. */
static const char *closing_quote(const char *p) {
  for (p = strchr(p, '"'); p && p[1] == '"';) p = strchr(p + 2, '"');
  return p;
}

static bool ends_bare_field(char c, char separator) {
  return c == separator || bt_is_line_end(c) || (c == '\t' && separator == ' ');
}

/* Eight bytes at a time: subtraction borrows first at a separator, or at a control character up to CR. */
static const char *bare_field_end(const char *p, char separator) {
  const uint64_t ones = 0x0101010101010101U;
  for (;;) {
    uint64_t word = bt_eight_bytes(p), other = word ^ ones * (unsigned char)separator;
    uint64_t stops = (((other - ones) & ~other) | ((word - ones * ('\r' + 1)) & ~word)) & ones << 7;
    p += stops ? __builtin_ctzll(stops) / 8 : 7;
    if (stops && ends_bare_field(*p, separator)) return p;
    p++;
  }
}

/* Quotes that do not enclose the field, as in `"Big" Jim`, are part of its text. They may not span lines, for
 * that would swallow rows. */
bool bt_split_field(const bt_dialect *dialect, const char **at, bt_field *field) {
  const char *start = bt_split_skip_padding(*at, dialect->separator);
  bool more = false;
  *field = (bt_field){0};
  if (*start == '"') {
    const char *close = closing_quote(start + 1);
    if (close && bt_split_end_field(close + 1, dialect->separator, at, &more)) {
      *field = (bt_field){{start + 1, close}, true, false};
      return more;
    }
    field->is_unclosed = !close || bt_text_count_lines(start, close) > 0;
  }
  const char *end = bare_field_end(start, dialect->separator);
  field->text = bt_span_trim((bt_span){start, end});
  bt_split_end_field(end, dialect->separator, at, &more);
  return more;
}

bt_cell_kind bt_split_read(const bt_dialect *dialect, bt_span text, unsigned reading, double *value) {
  text = bt_span_trim(text);
  size_t length = (size_t)(text.end - text.start);
  *value = NAN;
  for (size_t i = 0; i < dialect->missing_count; i++) {
    bt_span word = dialect->missing[i];
    if (word.start + length == word.end && memcmp(word.start, text.start, length) == 0)
      return BT_CELL_MISSING;
  }
  /* Where nothing shows that spaces are not the separator, 1 234 is no number. */
  bool spaced = !dialect->separator && memchr(text.start, ' ', length);
  bt_cell_kind kind = bt_cell_read(text, reading, value);
  if (!spaced || kind < BT_CELL_NUMBER || kind >= BT_CELL_DATE || dialect->width == 1) return kind;
  *value = NAN;
  return BT_CELL_TEXT;
}

/* In a single column, "" is how a writer keeps a missing value from being an empty line. */
static bool is_empty(const bt_dialect *dialect, const char *at) {
  bt_field field;
  for (bool more = true; more;) {
    more = bt_split_field(dialect, &at, &field);
    if (field.text.start != field.text.end || (field.is_quoted && !dialect->separator)) return false;
  }
  return true;
}

/* A line like `#N/A,3` or `#12,3` is a row all the same, if it is shaped like one. So is `% fat,3` among
 * rows that start with labels. */
static bool is_comment(const bt_dialect *dialect, const char *at) {
  const char *next_line = bt_text_next_line(at);
  if ((at[1] == ' ' && !dialect->has_labels) || bt_is_line_end(at[1])) return true;
  size_t count = 0, filled = 0;
  bool holds_data = dialect->is_all_text;
  for (bool more = true; more;) {
    bt_field field;
    double value;
    more = bt_split_field(dialect, &at, &field);
    bt_cell_kind kind = bt_split_read(dialect, field.text, 0, &value);
    count++;
    if (kind != BT_CELL_EMPTY) filled = count;
    bool is_rule = kind == BT_CELL_MISSING && count == 1 && field.text.end[-1] == '#';
    holds_data |= kind & (BT_CELL_VALUES | BT_CELL_MISSING) && !is_rule;
  }
  if (dialect->width == 0) return !holds_data || at != next_line;
  return !holds_data || count < dialect->least_width || filled > dialect->width;
}

bt_line_kind bt_split_line_kind(const bt_dialect *dialect, const char *line) {
  const char *first = bt_split_skip_padding(line, dialect->separator);
  if (bt_is_line_end(*first)) return BT_LINE_EMPTY;
  if (*first == '#' || *first == '%') return is_comment(dialect, first) ? BT_LINE_COMMENT : BT_LINE_ROW;
  bool plainly_filled = *first > '"' && *first < 0x7f && *first != dialect->separator;
  return plainly_filled || !is_empty(dialect, line) ? BT_LINE_ROW : BT_LINE_EMPTY;
}

bool bt_split_is_formula(bt_span text) {
  const char *p = text.start;
  while (p < text.end && (*p == '\'' || *p == ' ')) p++;
  return p < text.end && *p && strchr("=+-@\t\r", *p);
}

size_t bt_split_unescape(bt_field field, char *out) {
  size_t length = 0;
  const char *p = field.text.start + (*field.text.start == '\'' && bt_split_is_formula(field.text));
  for (; p < field.text.end; p += 1 + (field.is_quoted && *p == '"')) out[length++] = *p;
  return length;
}
