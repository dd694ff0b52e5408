/* Three ways from digits to a double, each exact: one rounded operation on exact operands (Clinger); a
 * product of 128 bits, where its error cannot change the rounding; and strtod for the rest. */
#include "data/decimal.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define TEN(X, tens)                                                                                         \
  X(1e##tens##0L), X(1e##tens##1L), X(1e##tens##2L), X(1e##tens##3L), X(1e##tens##4L), X(1e##tens##5L),      \
      X(1e##tens##6L), X(1e##tens##7L), X(1e##tens##8L), X(1e##tens##9L)
#define SIXTY(X) TEN(X, 0), TEN(X, 1), TEN(X, 2), TEN(X, 3), TEN(X, 4), TEN(X, 5)
#define ITSELF(x) (x)
#define INVERSE(x) (1 / (x))
#define DOUBLE(x) ((double)(x))

enum { TABULATED = 60, EXACT = 22, DECISIVE_DIGITS = 770 };

/* Far below 2^53, so that the numbers of one file mostly take the same way. */
static const uint64_t FEW_DIGITS = 1000000000000;

typedef unsigned __int128 uint128;

static const long double powers[TABULATED] = {SIXTY(ITSELF)}, inverse_powers[TABULATED] = {SIXTY(INVERSE)};
static const double short_powers[TABULATED] = {SIXTY(DOUBLE)};

static long double power_of_ten(int64_t exponent) {
  return exponent < 0 ? inverse_powers[-exponent] : powers[exponent];
}

/* Text without a decimal mark reads the same in every locale. */
static __attribute__((noinline)) double compose_slowly(uint64_t digits, int64_t exponent) {
  char text[48];
  (void)snprintf(text, sizeof text, "%llue%lld", (unsigned long long)digits, (long long)exponent);
  return strtod(text, NULL);
}

/* 10^e is about mantissa * scale / 2^65, with the mantissa's top bit set. */
static struct wide_power {
  uint128 mantissa;
  double scale;
} wide_powers[2 * TABULATED - 1];

static struct wide_power normalized(uint128 mantissa, double scale) {
  int shift = __builtin_clzll((uint64_t)(mantissa >> 64));
  return (struct wide_power){mantissa << shift, scale / (1 << shift)};
}

/* Each step loses under 2^-123 of the value. */
__attribute__((constructor)) static void tabulate(void) {
  struct wide_power *one = wide_powers + TABULATED - 1;
  *one = (struct wide_power){(uint128)1 << 127, 0x1p-62};
  for (int e = 1; e < TABULATED; e++) {
    one[e] = normalized((one[e - 1].mantissa >> 4) * 10, one[e - 1].scale * 16);
    one[-e] = normalized(one[1 - e].mantissa / 10, one[1 - e].scale);
  }
}

/* The top 63 bits as a double; the last is set to stand for those that are cut off. */
static double round_top(uint128 x) { return (double)(int64_t)(x >> 65 | 1); }

double bt_decimal_compose(uint64_t digits, int64_t exponent) {
  if (digits < FEW_DIGITS && llabs(exponent) <= EXACT) {
    double exact = (double)(int64_t)digits;
    return exponent < 0 ? exact / short_powers[-exponent] : exact * short_powers[exponent];
  }
  if (digits > 0 && llabs(exponent) < TABULATED) {
    const struct wide_power *power = &wide_powers[TABULATED - 1 + exponent];
    int shift = __builtin_clzll(digits);
    uint128 top = digits << shift, error = 1 << 12;
    uint128 x = top * (uint64_t)(power->mantissa >> 64) + (top * (uint64_t)power->mantissa >> 64);
    double low = round_top(x - error), high = round_top(x + error);
    if (low == high) return low * power->scale * (-2 * (double)(INT64_MIN >> shift));
  }
  return compose_slowly(digits, exponent);
}

/* No tie between two doubles has more than 767 digits: beyond those it only matters whether any is not zero.
 */
double bt_decimal_compose_long(const char *start, const char *end, int64_t exponent) {
  char text[DECISIVE_DIGITS + 32];
  size_t count = 0;
  uint64_t digits = 0;
  for (const char *p = start; p < end; p++) {
    if (!bt_is_digit(*p) || (count == 0 && *p == '0')) continue;
    if (count < DECISIVE_DIGITS) {
      text[count++] = *p;
      digits = digits * 10 + (uint64_t)(*p - '0');
    } else {
      exponent++;
      if (*p != '0') text[count - 1] = '1';
    }
  }
  if (count <= BT_DECIMAL_DIGITS) return bt_decimal_compose(digits, exponent);
  (void)snprintf(text + count, sizeof text - count, "e%lld", (long long)exponent);
  return strtod(text, NULL);
}

typedef struct {
  uint64_t digits;
  int exponent;
} scientific;

/* A positive x rounded to 15, 16 or 17 digits. Extended precision is nearly always enough to find them. */
static scientific round_to(double x, int precision, int magnitude) {
  scientific s = {0, magnitude - precision + 1};
  if (abs(s.exponent) < TABULATED && LDBL_MANT_DIG > DBL_MANT_DIG) {
    s.digits = (uint64_t)llrintl(x * power_of_ten(-s.exponent));
    return s;
  }
  char text[BT_DECIMAL_TEXT], *p = text;
  (void)snprintf(text, sizeof text, "%.*e", precision - 1, x);
  for (; *p != 'e'; p++)
    if (bt_is_digit(*p)) s.digits = s.digits * 10 + (uint64_t)(*p - '0');
  s.exponent = (int)strtol(p + 1, NULL, 10) - precision + 1;
  return s;
}

/* 17 digits would do if the logarithm were exact; it may be one too high just below a power of ten. */
static scientific fewest_digits(double x) {
  int magnitude = (int)floor(log10(x)), precision = DBL_DIG;
  scientific s = round_to(x, precision, magnitude);
  while (precision <= DBL_DECIMAL_DIG && bt_decimal_compose(s.digits, s.exponent) != x)
    s = round_to(x, ++precision, magnitude);
  for (; s.digits % 10 == 0; s.digits /= 10) s.exponent++;
  return s;
}

static char *write_zeros(char *out, int count) { return (char *)memset(out, '0', (size_t)count) + count; }

/* The digits, with the point after `point` of them. */
static char *write_fixed(const char *digits, int count, int point, char *out) {
  if (point >= count) return write_zeros(mempcpy(out, digits, (size_t)count), point - count);
  if (point <= 0) return mempcpy(write_zeros(mempcpy(out, "0.", 2), -point), digits, (size_t)count);
  out = mempcpy(out, digits, (size_t)point);
  *out++ = '.';
  return mempcpy(out, digits + point, (size_t)(count - point));
}

char *bt_decimal_write(double x, char *out) {
  if (isnan(x)) return mempcpy(out, "NaN", 3);
  if (signbit(x)) *out++ = '-';
  if (isinf(x)) return mempcpy(out, "Inf", 3);
  if (x == 0) return write_zeros(out, 1);
  scientific s = fewest_digits(fabs(x));
  char text[BT_DECIMAL_DIGITS + 1], *digits = text + sizeof text;
  for (; s.digits > 0; s.digits /= 10) *--digits = (char)('0' + s.digits % 10);
  int count = (int)(text + sizeof text - digits), point = count + s.exponent;
  if (point > -5 && point <= 16) return write_fixed(digits, count, point, out);
  out = write_fixed(digits, count, 1, out);
  return out + snprintf(out, 8, "e%+03d", point - 1);
}
