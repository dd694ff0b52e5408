#include <math.h>

#include "spaces/bases.h"

double bt_wrap(double x, double period) {
  double rest = x >= 0 && x < period ? x : fmod(x, period);
  if (rest < 0) rest += period;
  return rest == period ? 0 : rest;
}

/* Each harmonic is the last one turned by the first, which adds one rounding a term. */
void bt_fourier_design(const bt_array *x, double period, int derivative, bt_array *B) {
  enum { STRIP = 256 };
  const double rate = 2 * M_PI / period;
#pragma omp parallel for if (bt_count(B) > 20000)
  for (size_t first = 0; first < x->rows; first += STRIP) {
    size_t count = bt_min(STRIP, x->rows - first);
    double turn_sin[STRIP], turn_cos[STRIP], sine[STRIP], cosine[STRIP];
    for (size_t i = 0; i < count; i++) {
      sincos(rate * bt_wrap(x->data[first + i], period), turn_sin + i, turn_cos + i);
      sine[i] = (const double[]){0, 1, 0, -1}[derivative % 4]; /* a derivative advances by a quarter turn */
      cosine[i] = (const double[]){1, 0, -1, 0}[derivative % 4];
      B->data[first + i] = (derivative == 0) + 0 * turn_cos[i];
    }
    for (size_t harmonic = 1; 2 * harmonic < B->cols; harmonic++) {
      double gain = pow(rate * (double)harmonic, derivative), *out = bt_column(B, 2 * harmonic - 1) + first;
#pragma omp simd
      for (size_t i = 0; i < count; i++) {
        double s = sine[i] * turn_cos[i] + cosine[i] * turn_sin[i];
        cosine[i] = cosine[i] * turn_cos[i] - sine[i] * turn_sin[i];
        sine[i] = s;
        out[i] = gain * s;
        out[B->rows + i] = gain * cosine[i];
      }
    }
  }
}
