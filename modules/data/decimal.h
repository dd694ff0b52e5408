/* Decimal numbers to doubles and back, exactly, whatever the locale. */
#ifndef BT_DATA_DECIMAL_H
#define BT_DATA_DECIMAL_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum {
  BT_DECIMAL_DIGITS = 19,    /* that a uint64_t always holds */
  BT_DECIMAL_TEXT = 40,      /* room for any number or date that we write */
  BT_DECIMAL_LOOKAHEAD = 16, /* bytes that must be readable past the end of any text that is scanned */
};

typedef struct {
  double value;
  char mark;         /* '.', ',' or 0 */
  bool may_be_group; /* like 1.234, where the mark could also separate thousands */
} bt_decimal;

/* The double nearest to digits * 10^exponent. */
double bt_decimal_compose(uint64_t digits, int64_t exponent);

/* The same for any number of digits. Other characters between `start` and `end` are ignored. */
double bt_decimal_compose_long(const char *start, const char *end, int64_t exponent);

/* Writes few digits that read back as x, or NaN, Inf or -Inf, and returns the end. Adds no NUL. */
char *bt_decimal_write(double x, char *out);

static inline bool bt_is_digit(char c) { return (unsigned char)(c - '0') < 10; }

/* The eight bytes at p, the first in the lowest place. */
static inline uint64_t bt_eight_bytes(const char *p) {
  uint64_t word;
  memcpy(&word, p, sizeof word);
  return le64toh(word);
}

/* Appends the digits at p to *value, modulo 2^64, and returns their end. Up to eight are combined at once,
 * pairwise in one word, so that their number costs no branch. */
static inline __attribute__((always_inline)) const char *bt_decimal_digits(const char *p, uint64_t *value) {
  static const uint32_t tens[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000};
  for (;;) {
    uint64_t word = bt_eight_bytes(p) ^ 0x3030303030303030U;
    uint64_t others = (word | (word + 0x7676767676767676U)) & 0x8080808080808080U;
    int count = others ? __builtin_ctzll(others) / 8 : 8;
    word = word << (32 - 4 * count) << (32 - 4 * count);
    word = (word * 10 + (word >> 8)) & 0x00ff00ff00ff00ffU;
    word = (word * 100 + (word >> 16)) & 0x0000ffff0000ffffU;
    *value = *value * tens[count] + (uint32_t)(word * 10000 + (word >> 32));
    if (others) return p + count;
    p += 8;
  }
}

/* Adds an exponent such as e-3 or D+02, if there is one at p, and returns its end. */
static inline const char *bt_decimal_exponent(const char *p, int64_t *exponent) {
  if ((*p | 0x21) != 'e') return p; /* d, e, D or E */
  const char *digit = p + 1 + (p[1] == '-' || p[1] == '+');
  if (!bt_is_digit(*digit)) return p;
  int64_t value = 0;
  for (; bt_is_digit(*digit); digit++)
    if (value < INT32_MAX) value = value * 10 + (*digit - '0');
  *exponent += p[1] == '-' ? -value : value;
  return digit;
}

/* Reads a number without grouping and returns its end, or NULL. Its decimal mark is a point or `other_mark`.
 */
static inline __attribute__((always_inline)) const char *bt_decimal_scan(const char *p, char other_mark,
                                                                         bt_decimal *number) {
  bool negative = *p == '-';
  const char *start = p + (negative | (*p == '+'));
  uint64_t digits = 0;
  if (bt_is_digit(*start) && !bt_is_digit(start[1])) { /* the usual whole part */
    digits = (uint64_t)(*start - '0');
    p = start + 1;
  } else {
    p = bt_decimal_digits(start, &digits);
  }
  ptrdiff_t whole = p - start, fraction = 0;
  number->mark = 0;
  if (*p == '.' || (*p == other_mark && bt_is_digit(p[1]))) {
    number->mark = *p;
    p = bt_decimal_digits(p + 1, &digits);
    fraction = p - start - whole - 1;
  }
  if (whole + fraction == 0) return NULL;
  int64_t exponent = -fraction;
  const char *end = bt_decimal_exponent(p, &exponent);
  number->may_be_group = (fraction == 3) & (whole >= 1) & (whole <= 3) & (*start != '0') & (end == p);
  double size = whole + fraction <= BT_DECIMAL_DIGITS ? bt_decimal_compose(digits, exponent)
                                                      : bt_decimal_compose_long(start, p, exponent);
  number->value = size * (1 - 2 * negative);
  return end;
}

#endif
