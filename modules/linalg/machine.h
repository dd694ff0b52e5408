/* The BLAS that this process has loaded, and the pool of threads that it shares with Batten's own loops. */
#ifndef BT_MACHINE_H
#define BT_MACHINE_H

#include <sched.h>
#include <stdbool.h>

/* The library's name, version and build options, separated by spaces. */
const char *bt_blas_build(void);

/* The processor family whose kernels the library chose. */
const char *bt_blas_core(void);

int bt_thread_count(void);

/* Under `ulimit -v`, maps now all that so many threads will need, since the BLAS would wait for ever for it
 * later. Returns whether there was room. */
bool bt_reserve_threads(int count);

/* Sets the number of threads, and returns it: fewer, where OpenMP's limits or `ulimit -v` allow no more. */
int bt_use_threads(int count);

/* The cores of all OpenMP's places. False if it has none, and so has not bound this thread to one. */
bool bt_unbound_cores(cpu_set_t *cores);

#endif
