/* The rows of a delimited table into columns of doubles, on all threads. */
#ifndef BT_DATA_ROWS_H
#define BT_DATA_ROWS_H

#include "base/status.h"
#include "data/split.h"

enum { BT_ROWS_PARTS = 64 };

/* What reading some lines came to. */
typedef struct {
  size_t rows, empty_rows, comments;
  size_t marked_rows;  /* those that start like a comment, with a mark and a space */
  const char *reached; /* the end of the last record read, or the start of the faulty one */
  enum { BT_ROWS_SOUND, BT_ROWS_RAGGED, BT_ROWS_UNCLOSED } fault;
} bt_rows_outcome;

/* Whole lines, cut into parts that threads read at the same time. Part k may fill rows from first_row[k] on.
 */
typedef struct {
  size_t parts;
  const char *start[BT_ROWS_PARTS + 1];
  size_t first_row[BT_ROWS_PARTS + 1];
} bt_rows_plan;

/* A reading for a column of text: each value is where its field starts, counted from the first line, and NaN
 * for a field that is left out. */
enum { BT_READ_PLACES = BT_READ_YEAR_FIRST << 1 };

typedef struct {
  double *values;   /* room for first_row[parts] of them; text is NaN */
  unsigned reading; /* BT_READ_* */
  unsigned kinds;   /* on return, the set of bt_cell_kind met */
} bt_rows_column;

bt_rows_plan bt_rows_divide(const bt_dialect *dialect, bt_span lines);

/* Fills the dialect's `width` columns. A fault of the text is told by the outcome, not by the status. */
bt_status bt_rows_read(const bt_dialect *dialect, const bt_rows_plan *plan, bt_rows_column *columns,
                       bt_rows_outcome *outcome);

#endif
