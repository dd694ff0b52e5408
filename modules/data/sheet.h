/* A worksheet (ECMA-376, part 1, section 18) as the tab-separated text that a spreadsheet would save, with a
 * line for each row and with numbers and dates in full. */
#ifndef BT_DATA_SHEET_H
#define BT_DATA_SHEET_H

#include <stdbool.h>
#include <stdio.h>

#include "data/text.h"

typedef struct {
  const char *part, *strings_part; /* the second is NULL if the workbook has no shared strings */
  const char *styles;              /* a letter for each: d a date, c a time alone, n any other number */
  bool from_1904;                  /* where the count of days begins */
  char decimal;                    /* the mark to write */
  size_t most;                     /* bytes of text */
} bt_sheet;

typedef struct {
  size_t width;
  size_t uncomputed; /* formulas that were saved without a value */
} bt_sheet_outcome;

/* Returns a fault as xml.h does. The caller frees the text even after a failure. */
const char *bt_sheet_read(FILE *archive, const bt_sheet *sheet, bt_text *text, bt_sheet_outcome *outcome);

#endif
