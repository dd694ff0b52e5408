/* Grey images, as matrices from 0 for black to 1 for white with a row per line of pixels. */
#ifndef BT_DATA_IMAGE_H
#define BT_DATA_IMAGE_H

#include <stdio.h>

#include "base/array.h"

/* The index of the first value that is missing or rounds to no 16-bit level, or else the count. */
size_t bt_image_first_fault(const bt_array *image);

/* The bytes that a pixel needs: 1 if 8 bits hold every value exactly, else 2. */
size_t bt_image_level_size(const bt_array *image);

/* The nearest levels of an image without faults, row by row, the high byte first. */
void bt_image_pack(const bt_array *image, size_t level_size, unsigned char *levels);

/* Reads up to `count` whole numbers between spaces and # comments, and returns how many there were. */
size_t bt_image_read_plain(FILE *file, size_t count, double *levels);

typedef struct {
  char failure[128]; /* empty after a success */
  bool has_transparency;
} bt_png_outcome;

/* Fills a matrix, which must have the image's shape, with the samples as stored; colour becomes its luma. */
void bt_png_read(FILE *file, bt_array *image, bt_png_outcome *outcome);

/* Writes what bt_image_pack made of the image. */
void bt_png_write(FILE *file, const bt_array *image, size_t level_size, const unsigned char *levels,
                  bt_png_outcome *outcome);

#endif
