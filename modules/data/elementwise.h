/* Arithmetic and functions, element by element: vectorized, and threaded for long arrays. */
#ifndef BT_DATA_ELEMENTWISE_H
#define BT_DATA_ELEMENTWISE_H

#include <stdbool.h>
#include <stddef.h>

#include "base/simd.h"

/* The operations from BT_EACH_POWER on cost far more than the memory they touch. */
typedef enum {
  BT_EACH_ADD,
  BT_EACH_SUBTRACT,
  BT_EACH_MULTIPLY,
  BT_EACH_DIVIDE,
  BT_EACH_NEGATE,
  BT_EACH_ABS,
  BT_EACH_SIGN,
  BT_EACH_LESSER,
  BT_EACH_GREATER,
  BT_EACH_ABOVE,
  BT_EACH_BELOW,
  BT_EACH_MISSING,
  BT_EACH_FLOOR,
  BT_EACH_ROUND,
  BT_EACH_POWER,
  BT_EACH_SQRT,
  BT_EACH_SIN,
  BT_EACH_COS,
  BT_EACH_TANH,
  BT_EACH_EXP,
  BT_EACH_LOG,
  BT_EACH_TAN,
  BT_EACH_ATAN,
  BT_EACH_LOGISTIC,
  BT_EACH_NORMAL_CDF,
} bt_each_op;

/* n values, or one that stands for them all. */
typedef struct {
  const double *values;
  bool is_scalar;
} bt_each_operand;

/* out = op(x, y). A function of one argument ignores y, which must be readable all the same. */
void bt_each(bt_each_op op, bt_each_operand x, bt_each_operand y, size_t n, double *out);

typedef struct {
  void (*apply)(bt_each_op op, bt_each_operand x, bt_each_operand y, size_t n, double *out);
  /* out += factor * x */
  void (*add_multiple)(double factor, const double *x, size_t n, double *out);
} bt_each_kernels;

BT_SIMD_DECLARE(bt_each_kernels, bt_each_table);

#endif
