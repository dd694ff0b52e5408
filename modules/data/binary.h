/* Packed binary numbers to doubles. */
#ifndef BT_DATA_BINARY_H
#define BT_DATA_BINARY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  char kind;    /* 'f' of size 2, 4 or 8; 'i' or 'u' of size 1, 2, 4 or 8 */
  size_t size;  /* in bytes */
  bool swapped; /* not in this machine's byte order */
} bt_binary_type;

/* Turns the `count` items packed at the start of `values` into doubles, in place. */
void bt_binary_widen(bt_binary_type type, size_t count, double *values);

#endif
