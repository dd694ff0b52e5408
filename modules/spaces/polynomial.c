/* Polynomials in a Legendre basis, which stays well conditioned where monomials do not. Values and the change
 * to monomials are in long double: a basis rounded to doubles costs hard problems several digits. */
#include <math.h>
#include <stdlib.h>

#include "spaces/bases.h"

static size_t highest_degree(const bt_array *degrees) {
  double most = 0;
  for (size_t i = 0; i < bt_count(degrees); i++) most = fmax(most, degrees->data[i]);
  return (size_t)most;
}

/* P[n] = the k-th derivative of the Legendre polynomial n at u, for n below count, by
 * (n + 1) P_{n+1}^(k) = (2n + 1) (u P_n^(k) + k P_n^(k-1)) - n P_{n-1}^(k). */
static void legendre(long double u, int k, size_t count, const long double *reciprocal, long double *P) {
  for (int order = 0; order <= k; order++) {
    long double before = 0, value = order == 0 ? 1 + 0 * u : 0 * u;
    for (size_t n = 0; n < count; n++) {
      long double lower = order ? order * P[n] : 0, m = (int)n;
      long double next = ((2 * m + 1) * (u * value + lower) - m * before) * reciprocal[n];
      P[n] = before = value;
      value = next;
    }
  }
}

static void design_row(const bt_polynomials *basis, const long double *P, size_t count, size_t i, bt_array *B,
                       bt_array *low) {
  for (size_t j = 0; j < B->cols; j++) {
    long double value = 1;
    for (size_t k = 0; k < basis->degrees->cols; k++)
      value *= P[k * count + (size_t)bt_column(basis->degrees, k)[j]];
    bt_column(B, j)[i] = (double)value;
    if (low) bt_column(low, j)[i] = (double)(value - (double)value);
  }
}

bt_status bt_polynomial_design(const bt_polynomials *basis, const bt_array *X, const double *derivative,
                               bt_array *B, bt_array *low) {
  size_t count = highest_degree(basis->degrees) + 1;
  bool failed = false;
#pragma omp parallel reduction(|| : failed) if (bt_count(B) > 20000)
  {
    long double *P = calloc((X->cols + 1) * count, sizeof *P), *reciprocal = P ? P + X->cols * count : NULL;
    failed = !P;
    for (size_t n = 0; P && n < count; n++) reciprocal[n] = 1.0L / (long double)(n + 1);
#pragma omp for
    for (size_t i = 0; i < X->rows; i++) {
      if (!P) continue;
      for (size_t k = 0; k < X->cols; k++) {
        long double u = ((long double)bt_column(X, k)[i] - basis->center[k]) / basis->half[k];
        legendre(u, (int)derivative[k], count, reciprocal, P + k * count);
        for (int times = 0; times < (int)derivative[k]; times++)
          for (size_t n = 0; n < count; n++) P[k * count + n] /= basis->half[k];
      }
      design_row(basis, P, count, i, B, low);
    }
    free(P);
  }
  return failed ? BT_NO_MEMORY : bt_poll();
}

/* C[n count + e] = the coefficient of x^e in the Legendre polynomial n of (x - center) / half. */
static void expansions(long double center, long double half, size_t count, long double *C) {
  C[0] = 1;
  for (size_t n = 0; n + 1 < count; n++)
    for (size_t e = 0; e <= n + 1; e++) {
      const long double *P = C + n * count, m = (int)n;
      long double times_u = ((e ? P[e - 1] : 0) - center * P[e]) / half;
      C[(n + 1) * count + e] = ((2 * m + 1) * times_u - (n ? m * (P - count)[e] : 0)) / (m + 1);
    }
}

bt_status bt_polynomial_monomials(const bt_polynomials *basis, const bt_array *Z, const bt_array *low,
                                  bt_array *out) {
  const bt_array *degrees = basis->degrees;
  size_t count = highest_degree(degrees) + 1, size = degrees->rows;
  long double *C = calloc(degrees->cols * count * count + size + 1, sizeof *C);
  if (!C) return BT_NO_MEMORY;
  long double *share = C + degrees->cols * count * count;
  for (size_t k = 0; k < degrees->cols; k++)
    expansions(basis->center[k], basis->half[k], count, C + k * count * count);
  for (size_t i = 0; i < size && !bt_interrupted; i++) {
    for (size_t j = i; j < size; j++) {
      share[j] = 1;
      for (size_t k = 0; k < degrees->cols; k++)
        share[j] *=
            C[(k * count + (size_t)bt_column(degrees, k)[j]) * count + (size_t)bt_column(degrees, k)[i]];
    }
    for (size_t c = 0; c < Z->cols; c++) {
      long double sum = 0;
      for (size_t j = i; j < size; j++)
        sum += share[j] * ((long double)bt_column(Z, c)[j] + (low ? bt_column(low, c)[j] : 0));
      bt_column(out, c)[i] = (double)sum;
    }
  }
  free(C);
  return bt_poll();
}
