#include "data/output.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/status.h"
#include "data/date.h"
#include "data/split.h"

enum { CELLS_A_BLOCK = 1 << 14, DAY = 86400 };

typedef struct {
  const bt_output_column *columns;
  const bool *with_time;
  size_t width;
  char separator;
} table;

/* Whatever any separator, trimming or comment could change. */
static bool needs_quotes(bt_span text) {
  if (text.start == text.end || *text.start == '#' || *text.start == '%') return true;
  bt_span trimmed = bt_span_trim(text);
  for (const char *p = text.start; p < text.end; p++)
    if (*p == ',' || *p == ';' || *p == '|' || *p == '"' || *p == ' ' || *p == '\t' || bt_is_line_end(*p))
      return true;
  return trimmed.start != text.start || trimmed.end != text.end;
}

static char *write_text(bt_span text, bool quoted, char *out) {
  if (quoted) *out++ = '"';
  if (bt_split_is_formula(text)) *out++ = '\'';
  for (const char *p = text.start; p < text.end; p++) {
    if (*p == '"') *out++ = '"';
    *out++ = *p;
  }
  if (quoted) *out++ = '"';
  return out;
}

/* NULL for a date that cannot be written. */
static char *write_cell(const table *t, size_t i, size_t j, char *out) {
  const bt_output_column *column = &t->columns[j];
  if (column->texts)
    return write_text(column->texts[i], column->always_quoted || needs_quotes(column->texts[i]), out);
  double value = column->values[i];
  return column->is_dates && !isnan(value) ? bt_date_write(value, t->with_time[j], out)
                                           : bt_decimal_write(value, out);
}

/* Formats rows [first, last) into memory that the caller frees. */
static int format_block(const table *t, size_t first, size_t last, char **block, size_t *size) {
  size_t room = (last - first) * t->width * (BT_DECIMAL_TEXT + 1);
  for (size_t j = 0; j < t->width; j++)
    for (size_t i = first; i < last && t->columns[j].texts; i++)
      room += 2 * (size_t)(t->columns[j].texts[i].end - t->columns[j].texts[i].start);
  char *out = *block = malloc(room + 1);
  if (!out) return ENOMEM;
  for (size_t i = first; i < last; i++)
    for (size_t j = 0; j < t->width; j++) {
      out = write_cell(t, i, j, out);
      if (!out) return EDOM;
      *out++ = (char)(j + 1 < t->width ? t->separator : '\n');
    }
  *size = (size_t)(out - *block);
  return bt_interrupted ? EINTR : 0;
}

static bool has_time_of_day(const double *seconds, size_t rows) {
  for (size_t i = 0; i < rows; i++)
    if (fabs(fmod(seconds[i], DAY)) > 0) return true;
  return false;
}

int bt_output_rows(FILE *file, const bt_output_column *columns, size_t width, size_t rows, char separator) {
  bool *with_time = calloc(width + 1, sizeof *with_time);
  if (!with_time) return ENOMEM;
  for (size_t j = 0; j < width; j++)
    with_time[j] = columns[j].is_dates && has_time_of_day(columns[j].values, rows);
  const table t = {columns, with_time, width, separator};
  size_t step = CELLS_A_BLOCK / (width + 1) + 1;
  _Atomic int error = 0;
#pragma omp parallel for ordered schedule(static, 1) if (rows > step)
  for (size_t first = 0; first < rows; first += step) {
    char *block = NULL;
    size_t size = 0;
    int failure =
        error ? error : format_block(&t, first, first + step < rows ? first + step : rows, &block, &size);
#pragma omp ordered
    if (!error) error = failure || fwrite(block, 1, size, file) == size ? failure : errno;
    free(block);
  }
  free(with_time);
  return error;
}

static int create_beside(bt_output_paths *paths, const struct stat *old) {
  const char *slash = strrchr(paths->target, '/');
  int folder = slash ? (int)(slash + 1 - paths->target) : 0;
  for (unsigned attempt = 0;; attempt++) {
    if (snprintf(paths->temporary, PATH_MAX, "%.*s.batten-%ld-%u.tmp", folder, paths->target, (long)getpid(),
                 attempt) >= PATH_MAX)
      return ENAMETOOLONG;
    int file = open(paths->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
    if (file < 0 && errno == EEXIST) continue;
    if (file < 0) return errno;
    if (old) (void)fchmod(file, (old->st_mode & 0777) | S_IWUSR); /* some file systems have no permissions */
    close(file);
    return 0;
  }
}

int bt_output_begin(const char *path, bt_output_paths *paths) {
  struct stat old;
  paths->temporary[0] = 0;
  if (snprintf(paths->target, PATH_MAX, "%s", path) >= PATH_MAX) return ENAMETOOLONG;
  if (stat(path, &old) != 0) return errno == ENOENT ? create_beside(paths, NULL) : errno;
  if (S_ISDIR(old.st_mode)) return EISDIR;
  if (!S_ISREG(old.st_mode) || strcmp(path, "/dev/stdout") == 0 || strcmp(path, "/dev/stderr") == 0) return 0;
  if (access(path, W_OK) != 0 || !realpath(path, paths->target)) return errno;
  return create_beside(paths, &old);
}

int bt_output_commit(const char *temporary, const char *target) {
  int file = open(temporary, O_WRONLY | O_CLOEXEC);
  if (file < 0) return errno;
  int error = fsync(file) == 0 || errno == EINVAL ? 0 : errno;
  if (close(file) != 0 && !error) error = errno;
  return error || rename(temporary, target) == 0 ? error : errno;
}
