/* The Fourier or cosine transform of a real image, stored by columns, and filters that are diagonal in it.
 *
 * A spectrum is rows / 2 + 1 lines of `cols` pairs: complex numbers, or two cosine coefficients each. A real
 * filter multiplies it element by element. */
#ifndef BT_TRANSFORM_H
#define BT_TRANSFORM_H

#include <fftw3.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/status.h"

/* What lies beyond an image's edges; or else the cosine transform, which has no room beyond them. */
typedef enum { BT_ZERO_EDGE, BT_PERIODIC_EDGE, BT_REFLECTED_EDGE, BT_COSINE } bt_edge;

typedef struct {
  size_t given, length; /* the image's size along it, and the transform's, which is no less */
  int32_t *source;      /* the image's index at each place, or -1; the first `given` are all different */
  double *turn;         /* for cosines, exp(-i pi k / 2 length) */
  fftw_plan forward, backward;
} bt_transform_axis;

typedef struct {
  bt_transform_axis down, across;
  bool cosine;
  int threads;
  double *lines, *scratch;
} bt_transform;

/* Works on the `count` numbers that stand at `offset` in the spectrum. Threads call it for different lines.
 */
typedef void bt_line_work(const void *context, size_t offset, size_t count, double *line);

/* An image that enters or leaves a transform. Unless it is `extended`, it is zero beyond its edges. */
typedef struct {
  double *data;
  bool extended;
} bt_image_port;

/* Loads FFTW, which most scripts never need. Returns NULL, or why it cannot be loaded. */
const char *bt_load_fftw(void);

/* The axes have their two sizes, and all else is zero. Free it even after a failure. */
bt_status bt_plan_transform(bt_transform *transform, bt_edge edge);
void bt_free_transform(bt_transform *transform);

static inline size_t bt_spectrum_size(const bt_transform *transform) {
  return 2 * (transform->down.length / 2 + 1) * transform->across.length;
}

/* Transforms `in`, lets `work` change the spectrum, and transforms back into `out`. Either image's data may
 * be NULL. What falls beyond the edges of an extended `out` is added where an extended `in` takes it from. */
void bt_run_transform(const bt_transform *transform, bt_image_port in, bt_line_work *work,
                      const void *context, bt_image_port out);

#endif
