/* PNG files, by libpng. Its simplified interface would not do: it converts the samples by the file's gamma,
 * multiplies 16-bit ones by their alpha, and labels those that it writes as linear light. */
#include <errno.h>
#include <png.h>
#include <string.h>

#include "data/image.h"

static void fail(png_structp png, png_const_charp message) {
  bt_png_outcome *outcome = png_get_error_ptr(png);
  (void)snprintf(outcome->failure, sizeof outcome->failure, "%s", message);
  png_longjmp(png, 1);
}

static void ignore_warning(png_structp png, png_const_charp message) { (void)png, (void)message; }

static unsigned sample(const png_byte *row, size_t index, bool is_deep) {
  return is_deep ? png_get_uint_16(row + 2 * index) : row[index];
}

/* The luma of ITU-R BT.601, in whole numbers so that a grey stored as a colour keeps its level exactly. */
static void to_grey(png_structp png, png_infop info, bt_array *image, bt_png_outcome *outcome) {
  size_t channels = png_get_channels(png, info), step = channels >= 3;
  bool is_deep = png_get_bit_depth(png, info) == 16, has_alpha = channels % 2 == 0;
  unsigned white = is_deep ? 65535 : 255;
  for (size_t i = 0; i < image->rows; i++) {
    const png_byte *row = png_get_rows(png, info)[i];
    for (size_t j = 0, at = 0; j < image->cols; j++, at += channels) {
      unsigned luma = 299 * sample(row, at, is_deep) + 587 * sample(row, at + step, is_deep) +
                      114 * sample(row, at + 2 * step, is_deep);
      bt_column(image, j)[i] = luma / (1000.0 * white);
      outcome->has_transparency |= has_alpha && sample(row, at + channels - 1, is_deep) != white;
    }
  }
}

static void decode(png_structp png, png_infop info, FILE *file, bt_array *image) {
  if (setjmp(png_jmpbuf(png))) return;
  png_init_io(png, file);
  png_set_user_limits(png, (png_uint_32)image->cols, (png_uint_32)image->rows);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL,
                              -1); /* all but the pixels and their palette */
  png_read_png(png, info, PNG_TRANSFORM_EXPAND, NULL);
  if (png_get_image_height(png, info) != image->rows || png_get_image_width(png, info) != image->cols)
    png_error(png, "its size changed while it was read");
  to_grey(png, info, image, png_get_error_ptr(png));
}

void bt_png_read(FILE *file, bt_array *image, bt_png_outcome *outcome) {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, outcome, fail, ignore_warning);
  png_infop info = png_create_info_struct(png);
  *outcome = info ? (bt_png_outcome){0} : (bt_png_outcome){.failure = "not enough memory"};
  if (info) decode(png, info, file, image);
  png_destroy_read_struct(&png, &info, NULL);
}

static void put_bytes(png_structp png, png_bytep bytes, size_t count) {
  if (fwrite(bytes, 1, count, png_get_io_ptr(png)) != count) png_error(png, strerror(errno));
}

static void encode(png_structp png, png_infop info, const bt_array *image, size_t level_size,
                   const unsigned char *levels) {
  if (setjmp(png_jmpbuf(png))) return;
  png_set_IHDR(png, info, (png_uint_32)image->cols, (png_uint_32)image->rows, 8 * (int)level_size,
               PNG_COLOR_TYPE_GRAY, PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
               PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);
  for (size_t i = 0; i < image->rows; i++) png_write_row(png, levels + i * image->cols * level_size);
  png_write_end(png, info);
}

void bt_png_write(FILE *file, const bt_array *image, size_t level_size, const unsigned char *levels,
                  bt_png_outcome *outcome) {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, outcome, fail, ignore_warning);
  png_infop info = png_create_info_struct(png);
  *outcome = info ? (bt_png_outcome){0} : (bt_png_outcome){.failure = "not enough memory"};
  png_set_write_fn(png, file, put_bytes, NULL);
  if (info) encode(png, info, image, level_size, levels);
  png_destroy_write_struct(&png, &info);
}
