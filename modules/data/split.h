/* Delimited text into records and fields. The text is that of a bt_text, without NULs inside. */
#ifndef BT_DATA_SPLIT_H
#define BT_DATA_SPLIT_H

#include "data/cell.h"
#include "data/text.h"

enum { BT_MOST_COLUMNS = 1000000 };

typedef struct {
  char separator;     /* ' ' for runs of spaces and tabs, 0 for a single column */
  size_t width;       /* the columns; 0 while they are not known. More fields are allowed if they are empty */
  size_t least_width; /* the fields that a row must have */
  bool is_all_text;   /* no column holds numbers or dates */
  bool has_labels;    /* the first column holds text, and others do not */
  const bt_span *missing;
  size_t missing_count;
} bt_dialect;

typedef struct {
  bt_span text; /* what lies between its quotes, or else trimmed */
  bool is_quoted, is_unclosed;
} bt_field;

typedef enum { BT_LINE_ROW, BT_LINE_EMPTY, BT_LINE_COMMENT } bt_line_kind;

/* Reads the field at *at, and moves to the next field or record. Returns whether the record goes on. */
bool bt_split_field(const bt_dialect *dialect, const char **at, bt_field *field);

/* What the line that starts here is. Only a row can run on over several lines. */
bt_line_kind bt_split_line_kind(const bt_dialect *dialect, const char *line);

/* bt_cell_read, with the dialect's own words for a missing value. */
bt_cell_kind bt_split_read(const bt_dialect *dialect, bt_span text, unsigned reading, double *value);

/* Copies the field's text, undoing what a writer did to protect it, and returns the length, which is no more.
 */
size_t bt_split_unescape(bt_field field, char *out);

/* Whether a spreadsheet would take the text for a formula, once any apostrophes before it were removed. */
bool bt_split_is_formula(bt_span text);

static inline bool bt_split_is_padding(char c, char separator) {
  return c == ' ' || (c == '\t' && separator != c);
}

static inline const char *bt_split_skip_padding(const char *p, char separator) {
  while (bt_split_is_padding(*p, separator)) p++;
  return p;
}

/* If a field can end at p, moves *at past its separator or line end, sets whether the record goes on, and
 * returns true. */
static inline bool bt_split_end_field(const char *p, char separator, const char **at, bool *more) {
  const char *next = bt_split_skip_padding(p, separator);
  bool is_comment = separator == ' ' && *next == '#' && next > p && next[1] == ' ';
  *more = !bt_is_line_end(*next) && !is_comment;
  if (*more && (separator == ' ' ? next == p : *next != separator)) return false;
  *at = *more ? next + (separator != ' ') : bt_text_next_line(next);
  return true;
}

#endif
