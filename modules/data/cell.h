/* What the text of one cell means. */
#ifndef BT_DATA_CELL_H
#define BT_DATA_CELL_H

#include "data/decimal.h"

/* One bit each, so that a column's kinds form a set. */
typedef enum {
  BT_CELL_EMPTY = 1 << 0,
  BT_CELL_MISSING = 1 << 1,
  BT_CELL_TEXT = 1 << 2,
  BT_CELL_NUMBER = 1 << 3,         /* 12, 1e3, Inf: the same under either decimal mark */
  BT_CELL_POINT = 1 << 4,          /* 2.5, 1,200.5 */
  BT_CELL_COMMA = 1 << 5,          /* 2,5, 1.200,5 */
  BT_CELL_POINT_OR_GROUP = 1 << 6, /* 1.234 */
  BT_CELL_COMMA_OR_GROUP = 1 << 7, /* 1,234 */
  BT_CELL_DATE = 1 << 8,           /* 2021-03-04, 4 Mar 2021, 3/3/2021 */
  BT_CELL_DMY = 1 << 9,            /* 25/3/2021 */
  BT_CELL_MDY = 1 << 10,           /* 3/25/2021 */
  BT_CELL_DMY_OR_MDY = 1 << 11,    /* 3/4/2021 */
  BT_CELL_CLOCK = 1 << 12,         /* 12:30:05 */
  BT_CELL_VALUES = (1 << 13) - BT_CELL_NUMBER,
} bt_cell_kind;

/* How to settle the kinds that have two readings. Without these, a lone mark is the decimal mark and the day
 * comes first. */
enum { BT_READ_POINT_GROUPS = 1, BT_READ_COMMA_GROUPS = 2, BT_READ_MONTH_FIRST = 4, BT_READ_YEAR_FIRST = 8 };

/* The byte at `end` is no part of a number, and BT_DECIMAL_LOOKAHEAD more are readable. */
typedef struct {
  const char *start, *end;
} bt_span;

static inline bool bt_is_graphic(char c) { return c > ' ' && c < 0x7f; }

static inline bool bt_is_letter(char c) { return (unsigned char)((c | 0x20) - 'a') < 26; }

bt_span bt_span_trim_blanks(bt_span text);

/* Without the spaces, tabs, no-break spaces and byte-order marks at its ends. */
static inline bt_span bt_span_trim(bt_span text) {
  bool is_trim = text.start < text.end && bt_is_graphic(*text.start) && bt_is_graphic(text.end[-1]);
  return is_trim ? text : bt_span_trim_blanks(text);
}

/* Whether the text is the lower-case word, in any letter case. */
bool bt_span_is(bt_span text, const char *word);

/* The kind of trimmed text. Its value is NaN unless the kind is among BT_CELL_VALUES. */
bt_cell_kind bt_cell_read(bt_span text, unsigned reading, double *value);

static inline bt_cell_kind bt_cell_of_decimal(bt_decimal number, unsigned reading, double *value) {
  unsigned comma = number.mark == ',';
  *value = number.value;
  if (reading & (BT_READ_POINT_GROUPS << comma) && number.may_be_group)
    *value = __builtin_rint(*value * 1000);
  return (bt_cell_kind)(BT_CELL_NUMBER << ((number.mark != 0) + comma + 2 * number.may_be_group));
}

#endif
