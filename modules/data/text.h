/* A whole text file in memory. Routines that return an int give 0 or an errno. */
#ifndef BT_DATA_TEXT_H
#define BT_DATA_TEXT_H

#include <stddef.h>

enum { BT_LONGEST_LINE = 64 << 20 };

/* The bytes end with a line feed, and BT_DECIMAL_LOOKAHEAD zeros follow them. */
typedef struct {
  char *bytes;
  size_t size;
} bt_text;

/* Reads the file, converting it to UTF-8 if an encoding is named. EFBIG means more than `most` bytes;
 * ENOTSUP, an unknown encoding; EILSEQ, that the file is not in it, and then the text holds what came before
 * the fault. The caller frees the text even after a failure. */
int bt_text_load(int file, size_t most, const char *encoding, bt_text *text);

/* Ends the text at the start of one of its lines. */
void bt_text_cut(bt_text *text, size_t size);

void bt_text_free(bt_text *text);

/* The offset of the first NUL or byte that is not UTF-8, or the size if there is none. */
size_t bt_text_first_fault(const bt_text *text);

/* The offset of the first line of more than BT_LONGEST_LINE bytes, or the size if there is none. */
size_t bt_text_first_long_line(const bt_text *text);

/* The line ends, LF, CRLF or CR, from start up to end. The byte at `end` is readable. */
size_t bt_text_count_lines(const char *start, const char *end);

static inline int bt_is_line_end(char c) { return c == '\n' || c == '\r'; }

/* The start of the line after the one that p is in. */
static inline const char *bt_text_next_line(const char *p) {
  while (!bt_is_line_end(*p)) p++;
  return p + 1 + (p[0] == '\r' && p[1] == '\n');
}

#endif
