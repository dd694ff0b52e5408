#include "base/simd.h"

#include <stddef.h>

const char *const bt_unit_names[BT_UNIT_COUNT + 1] = {"baseline", "avx2", "avx512", NULL};

static bt_unit current = BT_BASELINE;

static bt_unit widest_unit(void) {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return BT_BASELINE;
  bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
              __builtin_cpu_supports("avx512vl");
  return wide ? BT_AVX512 : BT_AVX2;
#else
  return BT_BASELINE;
#endif
}

__attribute__((constructor)) static void choose_unit(void) { current = widest_unit(); }

bt_unit bt_current_unit(void) { return current; }

bool bt_use_unit(bt_unit unit) {
  if (unit > widest_unit()) return false;
  current = unit;
  return true;
}
