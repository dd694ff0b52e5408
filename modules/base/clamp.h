/* Bounds as single instructions, which fmin and fmax are not: they must look for NaN. */
#ifndef BT_CLAMP_H
#define BT_CLAMP_H

static inline double bt_lesser(double a, double b) { return a < b ? a : b; }

static inline double bt_greater(double a, double b) { return a > b ? a : b; }

static inline double bt_clamp(double x, double low, double high) {
  return bt_lesser(bt_greater(x, low), high);
}

/* The same, but NaN stays NaN. */
static inline double bt_clip(double x, double low, double high) {
  return x < low ? low : x > high ? high : x;
}

#endif
