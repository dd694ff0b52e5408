#include "data/rows.h"

#include <math.h>
#include <stdlib.h>

#include "data/date.h"

enum { SMALLEST_PART = 1 << 18, APART = 64 /* items, so that threads share no cache line */ };

bt_rows_plan bt_rows_divide(const bt_dialect *dialect, bt_span lines) {
  size_t size = (size_t)(lines.end - lines.start), parts = size / SMALLEST_PART;
  bt_rows_plan plan = {.parts = parts < 1 ? 1 : parts > BT_ROWS_PARTS ? BT_ROWS_PARTS : parts};
  plan.start[0] = lines.start;
  for (size_t k = 1; k < plan.parts; k++) {
    const char *cut = lines.start + size / plan.parts * k;
    plan.start[k] = cut < plan.start[k - 1] ? plan.start[k - 1] : bt_text_next_line(cut);
  }
  plan.start[plan.parts] = lines.end;
#pragma omp parallel for if (plan.parts > 1)
  for (size_t k = 0; k < plan.parts; k++) {
    /* A row takes a line, and a byte for each field. One more may be begun and found ragged. */
    size_t by_lines = bt_text_count_lines(plan.start[k], plan.start[k + 1]);
    size_t by_bytes = (size_t)(plan.start[k + 1] - plan.start[k]) / dialect->least_width + 1;
    plan.first_row[k + 1] = by_lines < by_bytes ? by_lines : by_bytes;
  }
  for (size_t k = 0; k < plan.parts; k++) plan.first_row[k + 1] += plan.first_row[k];
  return plan;
}

/* One thread's work. */
typedef struct {
  const bt_dialect *dialect;
  const bt_rows_column *columns;
  const char *origin; /* of places */
  uint16_t *kinds;
  bt_rows_outcome outcome;
} reader;

static bt_span next_field(reader *r, const char **at, bool *more) {
  bt_field field;
  *more = bt_split_field(r->dialect, at, &field);
  if (field.is_unclosed) r->outcome.fault = BT_ROWS_UNCLOSED;
  return field.text;
}

/* A word need not be examined in a column that is already known to be text. */
static bt_cell_kind read_any_field(reader *r, const char **at, bool *more, size_t j, double *value) {
  double place = (double)(*at - r->origin);
  bt_span text = next_field(r, at, more);
  bt_cell_kind kind = BT_CELL_TEXT;
  *value = NAN;
  if (!(r->kinds[j] & BT_CELL_TEXT && bt_is_letter(*text.start)))
    kind = bt_split_read(r->dialect, text, r->columns[j].reading, value);
  if (r->columns[j].reading & BT_READ_PLACES) *value = place;
  return kind;
}

/* Fields beyond the table must be empty, and those left out are. */
static void finish_row(reader *r, const char **at, bool more, size_t count, size_t row) {
  bool ragged = count < r->dialect->least_width;
  for (size_t j = count; j < r->dialect->width; j++) r->columns[j].values[row] = NAN;
  for (double unused; more;)
    ragged |= bt_split_read(r->dialect, next_field(r, at, &more), 0, &unused) != BT_CELL_EMPTY;
  if (ragged && !r->outcome.fault) r->outcome.fault = BT_ROWS_RAGGED;
}

/* The end of a number, bare or in quotes, or NULL. */
static inline const char *scan_number(const char *p, char other_mark, bt_decimal *number) {
  if (*p != '"') return bt_decimal_scan(p, other_mark, number);
  p = bt_decimal_scan(p + 1, ',', number);
  return p && *p == '"' ? p + 1 : NULL;
}

/* Returns the start of the next record. The usual fields, numbers and ISO dates, are read in a single pass.
 */
static const char *read_row(reader *r, const char *at, size_t row) {
  const char separator = r->dialect->separator, other_mark = separator == ',' ? '.' : ',';
  const size_t width = r->dialect->width;
  const bool scans_dates = separator != ' ' && separator != ':' && r->dialect->missing_count == 0;
  bool more = true;
  size_t j = 0;
  for (; more && j < width; j++) {
    const bt_rows_column *column = &r->columns[j];
    bt_decimal number;
    bool is_likely =
        !(r->kinds[j] & (BT_CELL_TEXT | BT_CELL_DATE | BT_CELL_CLOCK)) && !(column->reading & BT_READ_PLACES);
    const char *end =
        is_likely ? scan_number(bt_split_skip_padding(at, separator), other_mark, &number) : NULL;
    if (end && bt_split_end_field(end, separator, &at, &more)) {
      r->kinds[j] |= bt_cell_of_decimal(number, column->reading, column->values + row);
      continue;
    }
    bool is_date = scans_dates && r->kinds[j] & BT_CELL_DATE && !(column->reading & BT_READ_PLACES);
    end = is_date ? bt_date_scan(at, column->values + row) : NULL;
    if (!(end && bt_split_end_field(end, separator, &at, &more))) {
      const char *next = at; /* copies, so that `at` and `more` can stay in registers */
      bool goes_on;
      r->kinds[j] |= read_any_field(r, &next, &goes_on, j, column->values + row);
      at = next;
      more = goes_on;
    }
  }
  const char *next = at;
  if (more || j < width) finish_row(r, &next, more, j, row);
  return next;
}

/* Reads the records that start among the lines. */
static bt_rows_outcome read_part(reader r, bt_span lines, size_t first_row) {
  const char *at = lines.start;
  while (at < lines.end && !bt_interrupted) {
    bt_line_kind kind = bt_is_digit(*at) ? BT_LINE_ROW : bt_split_line_kind(r.dialect, at);
    const char *next =
        kind == BT_LINE_ROW ? read_row(&r, at, first_row + r.outcome.rows) : bt_text_next_line(at);
    if (r.outcome.fault) break;
    r.outcome.rows += kind == BT_LINE_ROW;
    r.outcome.empty_rows += kind == BT_LINE_EMPTY;
    r.outcome.comments += kind == BT_LINE_COMMENT;
    r.outcome.marked_rows += kind == BT_LINE_ROW && (*at == '#' || *at == '%') && at[1] == ' ';
    at = next;
  }
  r.outcome.reached = at;
  return r.outcome;
}

static void append(bt_rows_outcome *all, bt_rows_outcome part, const reader *r, size_t first_row,
                   bt_rows_column *columns) {
  for (size_t j = 0; j < r->dialect->width; j++) {
    double *values = columns[j].values;
    if (first_row != all->rows) memmove(values + all->rows, values + first_row, part.rows * sizeof(double));
    columns[j].kinds |= r->kinds[j];
  }
  *all = (bt_rows_outcome){all->rows + part.rows,
                           all->empty_rows + part.empty_rows,
                           all->comments + part.comments,
                           all->marked_rows + part.marked_rows,
                           part.reached,
                           part.fault};
}

/* Each part is read as if it began with a record. Where a quoted field proves to run on into a part, that
 * part is read again from the true start. */
bt_status bt_rows_read(const bt_dialect *dialect, const bt_rows_plan *plan, bt_rows_column *columns,
                       bt_rows_outcome *outcome) {
  size_t stride = dialect->width + APART;
  uint16_t *kinds = calloc(plan->parts * stride, sizeof *kinds);
  if (!kinds) return BT_NO_MEMORY;
  bt_rows_outcome parts[BT_ROWS_PARTS];
#pragma omp parallel for schedule(dynamic) if (plan->parts > 1)
  for (size_t k = 0; k < plan->parts; k++)
    parts[k] = read_part((reader){dialect, columns, plan->start[0], kinds + k * stride, {0}},
                         (bt_span){plan->start[k], plan->start[k + 1]}, plan->first_row[k]);
  *outcome = (bt_rows_outcome){.reached = plan->start[0]};
  for (size_t k = 0; k < plan->parts && !outcome->fault; k++) {
    reader r = {dialect, columns, plan->start[0], kinds + k * stride, {0}};
    if (outcome->reached != plan->start[k]) {
      memset(r.kinds, 0, stride * sizeof *kinds);
      parts[k] = read_part(r, (bt_span){outcome->reached, plan->start[k + 1]}, plan->first_row[k]);
    }
    append(outcome, parts[k], &r, plan->first_row[k], columns);
  }
  free(kinds);
  return bt_interrupted ? BT_INTERRUPTED : BT_OK;
}
