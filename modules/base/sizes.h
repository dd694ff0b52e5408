#ifndef BT_SIZES_H
#define BT_SIZES_H

#include <stddef.h>

static inline size_t bt_min(size_t a, size_t b) { return a < b ? a : b; }

#endif
