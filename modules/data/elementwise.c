#include "data/elementwise.h"

enum { BLOCK = 2048, CHEAP_THREADED = 1 << 17, COSTLY_THREADED = 1 << 14 };

static bt_each_operand from(bt_each_operand x, size_t start) {
  if (!x.is_scalar) x.values += start;
  return x;
}

void bt_each(bt_each_op op, bt_each_operand x, bt_each_operand y, size_t n, double *out) {
  const bt_each_kernels *kernels = BT_SIMD(bt_each_table);
  if (op == BT_EACH_POWER && y.is_scalar && *y.values == 2) {
    op = BT_EACH_MULTIPLY;
    y = x;
  }
  if (n < (op >= BT_EACH_POWER ? COSTLY_THREADED : CHEAP_THREADED)) {
    if (n > 0) kernels->apply(op, x, y, n, out);
    return;
  }
#pragma omp parallel for schedule(static)
  for (size_t start = 0; start < n; start += BLOCK)
    kernels->apply(op, from(x, start), from(y, start), n - start < BLOCK ? n - start : BLOCK, out + start);
}
