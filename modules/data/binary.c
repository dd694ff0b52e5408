#include "data/binary.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

static uint64_t load(const char *item, bt_binary_type type) {
  union {
    uint16_t two;
    uint32_t four;
    uint64_t eight;
  } bits;
  if (type.size == 1) return (unsigned char)*item;
  if (type.size == 2) {
    memcpy(&bits.two, item, 2);
    return type.swapped ? __builtin_bswap16(bits.two) : bits.two;
  }
  if (type.size == 4) {
    memcpy(&bits.four, item, 4);
    return type.swapped ? __builtin_bswap32(bits.four) : bits.four;
  }
  memcpy(&bits.eight, item, 8);
  return type.swapped ? __builtin_bswap64(bits.eight) : bits.eight;
}

static double from_half(uint64_t bits) {
  int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
  double size = exponent == 0 ? ldexp(fraction, -24) : ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) size = fraction ? NAN : INFINITY;
  return bits >> 15 ? -size : size;
}

static double value_of(uint64_t bits, bt_binary_type type) {
  size_t spare = 64 - 8 * type.size;
  if (type.kind == 'u') return (double)bits;
  if (type.kind == 'i') return (double)((int64_t)(bits << spare) >> spare);
  if (type.size == 2) return from_half(bits);
  if (type.size == 4) {
    union {
      uint32_t bits;
      float value;
    } single = {(uint32_t)bits};
    return single.value;
  }
  union {
    uint64_t bits;
    double value;
  } full = {bits};
  return full.value;
}

/* From the end, so that no item is overwritten before it is read. */
void bt_binary_widen(bt_binary_type type, size_t count, double *values) {
  if (type.kind == 'f' && type.size == sizeof(double) && !type.swapped) return;
  for (size_t i = count; i-- > 0;)
    values[i] = value_of(load((const char *)values + i * type.size, type), type);
}
