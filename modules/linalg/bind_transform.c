/* linalg.transform: plans of Fourier and cosine transforms, and the filters on them. Images are flat. */
#include <string.h>

#include "linalg/binding.h"
#include "linalg/transform.h"

static int l_free(lua_State *L) {
  bt_free_transform(luaL_checkudata(L, 1, BT_TRANSFORM_TYPE));
  return 0;
}

/* plan(rows, cols, edge [, padded_rows, padded_cols]) -> a transform, and the size of its spectrum */
static int l_plan(lua_State *L) {
  static const char *const edges[] = {"zero", "periodic", "reflect", "cosine", NULL};
  size_t rows = bt_opt_size(L, 1), cols = bt_opt_size(L, 2);
  bt_edge edge = (bt_edge)luaL_checkoption(L, 3, NULL, edges);
  bt_transform shape = {.down = {.given = rows, .length = lua_isnone(L, 4) ? rows : bt_opt_size(L, 4)},
                        .across = {.given = cols, .length = lua_isnone(L, 5) ? cols : bt_opt_size(L, 5)}};
  BT_NEED(L, shape.down.length >= rows && shape.across.length >= cols);
  BT_NEED(L, rows > 0 && cols > 0 && shape.down.length <= INT32_MAX && shape.across.length <= INT32_MAX);
  const char *failure = bt_load_fftw();
  if (failure) bt_error(L, "a large convolution needs the library FFTW 3: %s", failure);
  bt_check_memory(L, 8.0 * (double)bt_spectrum_size(&shape), "a transform of this size");
  bt_transform *transform = lua_newuserdatauv(L, sizeof *transform, 0);
  *transform = shape;
  if (luaL_newmetatable(L, BT_TRANSFORM_TYPE)) {
    lua_pushcfunction(L, l_free);
    lua_setfield(L, -2, "__gc");
  }
  lua_setmetatable(L, -2);
  bt_check_status(L, bt_plan_transform(transform, edge));
  lua_pushinteger(L, (lua_Integer)bt_spectrum_size(transform));
  return 2;
}

static const bt_transform *check_transform(lua_State *L) { return luaL_checkudata(L, 1, BT_TRANSFORM_TYPE); }

static size_t pixels(const bt_transform *t) { return t->down.given * t->across.given; }

static void store(const void *spectrum, size_t offset, size_t count, double *line) {
  memcpy((double *)spectrum + offset, line, count * sizeof *line);
}

static void load(const void *spectrum, size_t offset, size_t count, double *line) {
  memcpy(line, (const double *)spectrum + offset, count * sizeof *line);
}

static void store_moduli(const void *spectrum, size_t offset, size_t count, double *line) {
  double *out = (double *)spectrum + offset;
  for (size_t i = 0; i < count; i += 2) out[i] = out[i + 1] = line[i] * line[i] + line[i + 1] * line[i + 1];
}

static void store_squares(const void *spectrum, size_t offset, size_t count, double *line) {
  for (size_t i = 0; i < count; i++) ((double *)spectrum)[offset + i] = line[i] * line[i];
}

static void scale(const void *factors, size_t offset, size_t count, double *line) {
#pragma omp simd
  for (size_t i = 0; i < count; i++) line[i] *= ((const double *)factors)[offset + i];
}

typedef struct {
  const double *spectrum;
  double sign; /* -1 for its conjugate */
} kernel;

static void multiply(const void *context, size_t offset, size_t count, double *line) {
  const kernel *by = context;
  const double *h = by->spectrum + offset, sign = by->sign;
#pragma omp simd
  for (size_t i = 0; i < count; i += 2) {
    double re = line[i], im = line[i + 1];
    line[i] = re * h[i] - sign * im * h[i + 1];
    line[i + 1] = im * h[i] + sign * re * h[i + 1];
  }
}

static int push_spectrum(lua_State *L, bt_line_work *work) {
  const bt_transform *t = check_transform(L);
  const bt_image_port in = {bt_check_numbers(L, 2, pixels(t)), false};
  bt_run_transform(t, in, work, bt_push_vector(L, bt_spectrum_size(t))->data, (bt_image_port){0});
  return 1;
}

/* forward(transform, x) -> its spectrum */
static int l_forward(lua_State *L) { return push_spectrum(L, store); }

/* power(transform, x) -> the squared modulus of each coefficient, in the layout of a spectrum */
static int l_power(lua_State *L) {
  return push_spectrum(L, check_transform(L)->cosine ? store_squares : store_moduli);
}

/* inverse(transform, spectrum) -> the image */
static int l_inverse(lua_State *L) {
  const bt_transform *t = check_transform(L);
  const double *spectrum = bt_check_numbers(L, 2, bt_spectrum_size(t));
  bt_run_transform(t, (bt_image_port){0}, load, spectrum,
                   (bt_image_port){bt_push_vector(L, pixels(t))->data, false});
  return 1;
}

/* filter(transform, x, factors) -> the image whose spectrum is x's times those */
static int l_filter(lua_State *L) {
  const bt_transform *t = check_transform(L);
  const bt_image_port in = {bt_check_numbers(L, 2, pixels(t)), false};
  const double *factors = bt_check_numbers(L, 3, bt_spectrum_size(t));
  bt_run_transform(t, in, scale, factors, (bt_image_port){bt_push_vector(L, pixels(t))->data, false});
  return 1;
}

/* convolve(transform, x, spectrum [, adjoint]) -> x convolved with the kernel that has this spectrum */
static int l_convolve(lua_State *L) {
  const bt_transform *t = check_transform(L);
  bool adjoint = lua_toboolean(L, 4);
  const bt_image_port in = {bt_check_numbers(L, 2, pixels(t)), !adjoint};
  const kernel by = {bt_check_numbers(L, 3, bt_spectrum_size(t)), adjoint ? -1 : 1};
  bt_run_transform(t, in, multiply, &by, (bt_image_port){bt_push_vector(L, pixels(t))->data, adjoint});
  return 1;
}

int bt_open_transform(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"plan", l_plan},     {"forward", l_forward},   {"power", l_power}, {"inverse", l_inverse},
      {"filter", l_filter}, {"convolve", l_convolve}, {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
