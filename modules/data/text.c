#include "data/text.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <unistr.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "base/status.h"
#include "data/decimal.h"

enum { BLOCK = 1 << 21, SLACK = BT_DECIMAL_LOOKAHEAD + 1, LONGEST_STREAM = 1 << 30 };

static int reserve(bt_text *text, size_t size) {
  char *bytes = realloc(text->bytes, size + SLACK);
  if (!bytes) return ENOMEM;
  text->bytes = bytes;
  bt_advise_large(bytes, size);
  return 0;
}

static int read_block(int file, char *bytes, size_t start, size_t end) {
  while (start < end) {
    if (bt_interrupted) return EINTR;
    ssize_t count = pread(file, bytes + start, end - start, (off_t)start);
    if (count <= 0) return count < 0 ? errno : EIO;
    start += (size_t)count;
  }
  return 0;
}

/* Most of the time goes into first touching the memory, which threads can share. */
static int read_large_file(int file, size_t size, bt_text *text) {
  int error = reserve(text, size);
  if (error) return error;
#pragma omp parallel for reduction(max : error)
  for (size_t start = 0; start < size; start += BLOCK) {
    int failure = read_block(file, text->bytes, start, bt_min(start + BLOCK, size));
    error = failure > error ? failure : error;
  }
  if (!error) text->size = size;
  return error;
}

static int read_stream(int file, size_t most, bt_text *text) {
  for (size_t room = 0; text->size <= most;) {
    if (text->size == room) {
      room = bt_min(2 * room + (1 << 16), most + 1);
      if (reserve(text, room)) return ENOMEM;
    }
    ssize_t count = read(file, text->bytes + text->size, room - text->size);
    if (count <= 0) return count < 0 ? errno : 0;
    text->size += (size_t)count;
    if (bt_interrupted) return EINTR;
  }
  return EFBIG;
}

static int read_file(int file, size_t most, bt_text *text) {
  struct stat status;
  if (fstat(file, &status) != 0) return errno;
  if (!S_ISREG(status.st_mode) || status.st_size <= BLOCK)
    return read_stream(file, bt_min(most, LONGEST_STREAM), text);
  return (size_t)status.st_size > most ? EFBIG : read_large_file(file, (size_t)status.st_size, text);
}

static int convert(const char *encoding, bt_text *text) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if ((intptr_t)converter == -1) return ENOTSUP;
  bt_text result = {0};
  size_t left = text->size, room = 4 * left + SLACK;
  int error = reserve(&result, room);
  if (!error) {
    char *from = text->bytes, *to = result.bytes;
    if (iconv(converter, &from, &left, &to, &room) == (size_t)-1) error = EILSEQ;
    iconv(converter, NULL, NULL, &to, &room); /* gives up a letter that was waiting for an accent */
    result.size = (size_t)(to - result.bytes);
    bt_text_free(text);
    *text = result;
  }
  iconv_close(converter);
  return error;
}

int bt_text_load(int file, size_t most, const char *encoding, bt_text *text) {
  int error = read_file(file, most, text);
  if (!error && encoding) error = convert(encoding, text);
  if (!text->bytes) return error;
  while (text->size > 0 && text->bytes[text->size - 1] == '\x1a') text->size--; /* DOS's end of file */
  memset(text->bytes + text->size, 0, SLACK);
  if (!error && (text->size == 0 || text->bytes[text->size - 1] != '\n')) text->bytes[text->size++] = '\n';
  return error;
}

void bt_text_cut(bt_text *text, size_t size) {
  text->size = size;
  memset(text->bytes + size, 0, BT_DECIMAL_LOOKAHEAD);
}

void bt_text_free(bt_text *text) {
  free(text->bytes);
  *text = (bt_text){0};
}

static bool is_plain_ascii(const char *p, size_t count) {
  unsigned char seen = 0;
#pragma omp simd reduction(| : seen)
  for (size_t i = 0; i < count; i++) seen |= (unsigned char)(p[i] | (p[i] - 1));
  return seen < 0x80;
}

static size_t character_start(const bt_text *text, size_t offset) {
  while (offset < text->size && (text->bytes[offset] & 0xc0) == 0x80) offset++;
  return offset;
}

/* Checks the characters that start in [start, end). */
static size_t first_fault(const bt_text *text, size_t start, size_t end) {
  const char *p = text->bytes + (start > 0 ? character_start(text, start) : 0);
  size_t count = (size_t)(text->bytes + character_start(text, end) - p);
  if (is_plain_ascii(p, count)) return text->size;
  size_t to_nul = strnlen(p, count);
  const char *fault = (const char *)u8_check((const uint8_t *)p, to_nul);
  if (!fault && to_nul < count) fault = p + to_nul;
  return fault ? (size_t)(fault - text->bytes) : text->size;
}

size_t bt_text_first_fault(const bt_text *text) {
  size_t fault = text->size;
#pragma omp parallel for reduction(min : fault) if (text->size > BLOCK)
  for (size_t start = 0; start < text->size; start += BLOCK)
    fault = bt_min(fault, first_fault(text, start, bt_min(start + BLOCK, text->size)));
  return fault;
}

size_t bt_text_first_long_line(const bt_text *text) {
  for (size_t start = 0, end; text->size - start > BT_LONGEST_LINE; start = end + 1)
    for (end = start + BT_LONGEST_LINE; !bt_is_line_end(text->bytes[end]); end--)
      if (end == start) return start;
  return text->size;
}

size_t bt_text_count_lines(const char *start, const char *end) {
  enum { RUN = 240 }; /* so that a byte can hold the count, and a vector as many counts as bytes */
  size_t lines = 0;
  for (const char *p = start; p < end;) {
    size_t length = bt_min(RUN, (size_t)(end - p));
    unsigned char count = 0;
#pragma omp simd reduction(+ : count)
    for (size_t i = 0; i < length; i++) count += (p[i] == '\n') | ((p[i] == '\r') & (p[i + 1] != '\n'));
    lines += count;
    p += length;
  }
  return lines;
}
