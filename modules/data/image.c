#include "data/image.h"

#include <ctype.h>
#include <math.h>

size_t bt_image_first_fault(const bt_array *image) {
  size_t i = 0;
  while (i < bt_count(image) && fabs(image->data[i] - 0.5) * 65535 < 32768) i++;
  return i;
}

size_t bt_image_level_size(const bt_array *image) {
  for (size_t i = 0; i < bt_count(image); i++)
    if (rint(image->data[i] * 255) / 255 != image->data[i]) return 2;
  return 1;
}

void bt_image_pack(const bt_array *image, size_t level_size, unsigned char *levels) {
  double white = level_size == 1 ? 255 : 65535;
  for (size_t i = 0; i < image->rows; i++)
    for (size_t j = 0; j < image->cols; j++) {
      long level = lrint(bt_column(image, j)[i] * white);
      if (level_size == 2) *levels++ = (unsigned char)(level >> 8);
      *levels++ = (unsigned char)level;
    }
}

/* A comment reads as the end of its line. */
static int next_character(FILE *file) {
  int c = getc_unlocked(file);
  if (c == '#')
    while (c != '\n' && c != '\r' && c != EOF) c = getc_unlocked(file);
  return c;
}

size_t bt_image_read_plain(FILE *file, size_t count, double *levels) {
  for (size_t i = 0; i < count; i++) {
    int c = next_character(file);
    while (isspace(c)) c = next_character(file);
    if (!isdigit(c)) return i;
    for (levels[i] = 0; isdigit(c); c = next_character(file)) levels[i] = 10 * levels[i] + (c - '0');
    if (!isspace(c) && c != EOF) return i;
  }
  return count;
}
