/* One source, several vector units.
 *
 * A file named *.simd.c is compiled once for each unit. It defines one constant table of functions under the
 * name BT_SIMD_NAME(table). Its header says BT_SIMD_DECLARE(type, table), and callers use
 * BT_SIMD(table)->function(...). */
#ifndef BT_SIMD_H
#define BT_SIMD_H

#include <stdbool.h>

typedef enum { BT_BASELINE, BT_AVX2, BT_AVX512, BT_UNIT_COUNT } bt_unit;

extern const char *const bt_unit_names[BT_UNIT_COUNT + 1];

/* The unit in use: the widest that the processor has, unless bt_use_unit chose another. */
bt_unit bt_current_unit(void);

/* Returns false, and changes nothing, if the processor lacks the unit. */
bool bt_use_unit(bt_unit unit);

#define BT_PASTE_(a, b) a##_##b
#define BT_PASTE(a, b) BT_PASTE_(a, b)
#define BT_SIMD_NAME(table) BT_PASTE(table, BT_UNIT)

#ifdef __x86_64__
#define BT_SIMD_DECLARE(type, table) extern const type table##_baseline, table##_avx2, table##_avx512
#define BT_SIMD(table)                                                                                       \
  (bt_current_unit() == BT_AVX512 ? &table##_avx512                                                          \
   : bt_current_unit() == BT_AVX2 ? &table##_avx2                                                            \
                                  : &table##_baseline)
#else
#define BT_SIMD_DECLARE(type, table) extern const type table##_baseline
#define BT_SIMD(table) (&table##_baseline)
#endif

#endif
