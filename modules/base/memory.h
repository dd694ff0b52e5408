#ifndef BT_MEMORY_H
#define BT_MEMORY_H

#include <stddef.h>

/* The most bytes that this process can hold: the least of the machine's memory and the limits set on it. */
double bt_memory_limit(void);

/* Asks for huge pages under a large block that is about to be filled; small blocks are left alone. */
void bt_advise_large(void *block, size_t bytes);

/* memcpy, on all threads if the block is large: they share the faults on its new pages. */
void bt_copy(void *to, const void *from, size_t bytes);

/* Likewise sets each of some numbers to a value. */
void bt_fill(double *to, size_t count, double value);

#endif
