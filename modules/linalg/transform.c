/* FFTW transforms each column and then each line, so that a filter meets a line while it is in the cache.
 * Cosines come from the Fourier transform of the image with its even places first and the odd ones
 * backwards, as in Makhoul, "A fast cosine transform in one and two dimensions". */
#include "linalg/transform.h"

#include <dlfcn.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "linalg/cosines.h"

/* Columns that are turned into lines together; doubles in a cache line; pixels that are worth threads. */
enum { BLOCK = 8, ALIGNED = 8, THREADED_PIXELS = 30000 };

#define FFTW_FUNCTIONS(X)                                                                                    \
  X(plan_dft_r2c_1d)                                                                                         \
  X(plan_dft_c2r_1d) X(plan_dft_1d) X(execute_dft_r2c) X(execute_dft_c2r) X(execute_dft) X(destroy_plan)
#define DECLARE(name) __typeof__(fftw_##name) *(name);
static struct { FFTW_FUNCTIONS(DECLARE) } fftw;

const char *bt_load_fftw(void) {
  if (fftw.destroy_plan) return NULL;
  void *library = dlopen("libfftw3.so.3", RTLD_NOW | RTLD_LOCAL);
  if (!library) return dlerror();
#define FIND(name) fftw.name = dlsym(library, "fftw_" #name);
  FFTW_FUNCTIONS(FIND)
  return NULL;
}

/* An odd number of cache lines, so that neighbouring lines do not compete for one set of the cache. */
static size_t padded(size_t count) { return (count + ALIGNED - 1) / ALIGNED * ALIGNED | ALIGNED; }

static size_t line_count(const bt_transform *t) { return t->down.length / 2 + 1; }
static size_t line_stride(const bt_transform *t) {
  return t->across.length > 1 ? padded(2 * t->across.length) : 2;
}
static size_t column_stride(const bt_transform *t) { return padded(2 * line_count(t)); }
static size_t scratch_size(const bt_transform *t) {
  return (bt_min(BLOCK, t->across.length) + 1) * column_stride(t) + padded(line_stride(t));
}
static double *own_scratch(const bt_transform *t) {
  return t->scratch + (size_t)omp_get_thread_num() * scratch_size(t);
}
static double *allocate(size_t count) { return aligned_alloc(8 * (size_t)ALIGNED, 8 * padded(count)); }

/* The room after the image is shared between its two sides: the last places stand before its first. */
static int64_t source_of(int64_t i, int64_t given, int64_t length, bt_edge edge) {
  if (edge == BT_COSINE) return 2 * i < given ? 2 * i : 2 * (given - i) - 1;
  if (i < given) return i;
  if (edge == BT_ZERO_EDGE || given < 1) return -1;
  int64_t period = edge == BT_PERIODIC_EDGE ? given : 2 * given;
  int64_t at = ((2 * i < given + length ? i : i - length) % period + period) % period;
  return at < given ? at : period - 1 - at;
}

static bool lay_out(bt_transform_axis *axis, bt_edge edge) {
  axis->source = malloc(axis->length * sizeof *axis->source);
  axis->turn = allocate(edge == BT_COSINE ? 2 * axis->length : 0);
  if (!axis->source || !axis->turn) return false;
  for (size_t i = 0; i < axis->length; i++) {
    axis->source[i] = (int32_t)source_of((int64_t)i, (int64_t)axis->given, (int64_t)axis->length, edge);
    if (edge == BT_COSINE)
      sincos(-M_PI_2 * (double)i / (double)axis->length, axis->turn + 2 * i + 1, axis->turn + 2 * i);
  }
  return true;
}

/* Plans are estimated, not timed, so that an answer is the same in every run. */
bt_status bt_plan_transform(bt_transform *t, bt_edge edge) {
  bool threaded = t->across.length > 1 && t->down.length * t->across.length > THREADED_PIXELS;
  t->cosine = edge == BT_COSINE;
  t->threads = threaded ? omp_get_max_threads() : 1;
  t->lines = allocate(line_count(t) * line_stride(t));
  t->scratch = allocate((size_t)t->threads * scratch_size(t));
  if (!t->lines || !t->scratch || !lay_out(&t->down, edge) || !lay_out(&t->across, edge)) return BT_NO_MEMORY;
  int rows = (int)t->down.length, cols = (int)t->across.length;
  fftw_complex *line = (fftw_complex *)t->lines, *other = (fftw_complex *)t->scratch;
  t->down.forward = fftw.plan_dft_r2c_1d(rows, t->scratch, line, FFTW_ESTIMATE);
  t->down.backward = fftw.plan_dft_c2r_1d(rows, line, t->scratch, FFTW_ESTIMATE);
  t->across.forward = fftw.plan_dft_1d(cols, line, other, FFTW_FORWARD, FFTW_ESTIMATE);
  t->across.backward = fftw.plan_dft_1d(cols, other, line, FFTW_BACKWARD, FFTW_ESTIMATE);
  return BT_OK;
}

static void free_axis(bt_transform_axis *axis) {
  if (axis->forward) fftw.destroy_plan(axis->forward);
  if (axis->backward) fftw.destroy_plan(axis->backward);
  free(axis->source);
  free(axis->turn);
}

void bt_free_transform(bt_transform *t) {
  free_axis(&t->down);
  free_axis(&t->across);
  free(t->lines);
  free(t->scratch);
  *t = (bt_transform){0};
}

static int32_t source_at(const bt_transform_axis *axis, size_t i, bool extended) {
  return extended || i < axis->given ? axis->source[i] : -1;
}

static void read_column(const bt_transform *t, const double *x, bool extended, double *real) {
  const bt_transform_axis *axis = &t->down;
  const size_t n = axis->given;
  if (t->cosine) {
#pragma omp simd
    for (size_t i = 0; i < n / 2; i++) {
      real[i] = x[2 * i];
      real[n - 1 - i] = x[2 * i + 1];
    }
    if (n % 2 == 1) real[n / 2] = x[n - 1];
  } else {
    memcpy(real, x, n * sizeof *x);
  }
  for (size_t i = axis->given; i < axis->length; i++)
    real[i] = source_at(axis, i, extended) < 0 ? 0 : x[axis->source[i]];
}

/* The processor does not foresee a walk across the lines. */
static inline void fetch_next_block(const double *block) {
  for (size_t i = 0; i < 2 * (size_t)BLOCK; i += ALIGNED)
    __builtin_prefetch(block + 2 * (size_t)BLOCK + i, 0, 2);
}

static void columns_to_lines(const bt_transform *t, bt_image_port in, size_t first, size_t count) {
  const size_t stride = column_stride(t), step = line_stride(t);
  double *real = own_scratch(t), *halves = real + stride;
  for (size_t j = 0; j < count; j++) {
    int32_t source = source_at(&t->across, first + j, in.extended);
    if (source < 0) {
      memset(halves + j * stride, 0, stride * sizeof *halves);
      continue;
    }
    read_column(t, in.data + (size_t)source * t->down.given, in.extended, real);
    fftw.execute_dft_r2c(t->down.forward, real, (fftw_complex *)(halves + j * stride));
  }
  double *lines = t->lines + 2 * first;
  for (size_t k = 0, end = line_count(t); k < end; k++) {
    fetch_next_block(lines + k * step);
    for (size_t j = 0; j < count; j++)
      memcpy(lines + k * step + 2 * j, halves + j * stride + 2 * k, sizeof(fftw_complex));
  }
}

static void write_column(const bt_transform *t, const double *real, bool extended, bool adds, double *x) {
  const bt_transform_axis *axis = &t->down;
  const double share = 1 / ((double)axis->length * (double)t->across.length);
  const size_t n = axis->given;
  if (t->cosine) {
#pragma omp simd
    for (size_t i = 0; i < n / 2; i++) {
      x[2 * i] = share * real[i];
      x[2 * i + 1] = share * real[n - 1 - i];
    }
    if (n % 2 == 1) x[n - 1] = share * real[n / 2];
  } else if (!adds) {
#pragma omp simd
    for (size_t i = 0; i < n; i++) x[i] = share * real[i];
  }
  for (size_t i = adds ? 0 : axis->given; extended && i < axis->length; i++)
    if (axis->source[i] >= 0) x[axis->source[i]] += share * real[i];
}

static void lines_to_columns(const bt_transform *t, bt_image_port out, size_t first, size_t count) {
  const size_t stride = column_stride(t), step = line_stride(t);
  double *real = own_scratch(t), *halves = real + stride;
  const double *lines = t->lines + 2 * first;
  for (size_t k = 0, end = line_count(t); k < end; k++) {
    fetch_next_block(lines + k * step);
    for (size_t j = 0; j < count; j++)
      memcpy(halves + j * stride + 2 * k, lines + k * step + 2 * j, sizeof(fftw_complex));
  }
  for (size_t j = 0; j < count; j++) {
    int32_t source = t->across.source[first + j];
    if (source < 0) continue;
    fftw.execute_dft_c2r(t->down.backward, (fftw_complex *)(halves + j * stride), real);
    write_column(t, real, out.extended, first >= t->across.given, out.data + (size_t)source * t->down.given);
  }
}

static void to_cosines(const bt_transform *t, size_t k, double *line) {
  BT_SIMD(bt_cosines)->to_cosines(t->across.length, t->down.turn + 2 * k, t->across.turn, line);
  for (size_t j = 0; k == 0 && j < t->across.length; j++) line[2 * j + 1] = 0; /* there is no line `rows` */
}

static void from_cosines(const bt_transform *t, size_t k, double *line) {
  BT_SIMD(bt_cosines)->from_cosines(t->across.length, t->down.turn + 2 * k, t->across.turn, line);
}

static void filter_line(const bt_transform *t, size_t k, bool in, bt_line_work *work, const void *context,
                        bool out) {
  const bool plane = t->across.length > 1;
  double *line = t->lines + k * line_stride(t), *spectrum = plane ? own_scratch(t) : line;
  if (in && plane) fftw.execute_dft(t->across.forward, (fftw_complex *)line, (fftw_complex *)spectrum);
  if (in && t->cosine) to_cosines(t, k, spectrum);
  work(context, 2 * k * t->across.length, 2 * t->across.length, spectrum);
  if (out && t->cosine) from_cosines(t, k, spectrum);
  if (out && plane) fftw.execute_dft(t->across.backward, (fftw_complex *)spectrum, (fftw_complex *)line);
}

void bt_run_transform(const bt_transform *t, bt_image_port in, bt_line_work *work, const void *context,
                      bt_image_port out) {
  const size_t length = t->across.length, given = t->across.given;
#pragma omp parallel num_threads(t->threads)
  {
#pragma omp for
    for (size_t j = 0; j < (in.data ? length : 0); j += BLOCK)
      columns_to_lines(t, in, j, bt_min(BLOCK, length - j));
#pragma omp for
    for (size_t k = 0; k < line_count(t); k++) filter_line(t, k, in.data, work, context, out.data);
#pragma omp for nowait
    for (size_t j = 0; j < (out.data ? given : 0); j += BLOCK)
      lines_to_columns(t, out, j, bt_min(BLOCK, given - j));
  }
  for (size_t j = given; out.data && out.extended && j < length; j += BLOCK)
    lines_to_columns(t, out, j, bt_min(BLOCK, length - j));
}
