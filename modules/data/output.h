/* Writing delimited tables, and replacing a file in one step. Routines that return an int give 0 or an errno.
 */
#ifndef BT_DATA_OUTPUT_H
#define BT_DATA_OUTPUT_H

#include <limits.h>
#include <stdio.h>

#include "data/cell.h"

/* Either values or texts. */
typedef struct {
  const double *values;
  const bt_span *texts;
  bool is_dates;
  bool always_quoted; /* for texts */
} bt_output_column;

int bt_output_rows(FILE *file, const bt_output_column *columns, size_t width, size_t rows, char separator);

typedef struct {
  char target[PATH_MAX];    /* with links resolved */
  char temporary[PATH_MAX]; /* empty if the target is a device or a pipe, which is written directly */
} bt_output_paths;

/* Creates an empty file beside the target, with the target's permissions if it exists. */
int bt_output_begin(const char *path, bt_output_paths *paths);

/* Flushes the temporary file to the disk and renames it. */
int bt_output_commit(const char *temporary, const char *target);

#endif
