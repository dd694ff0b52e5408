/* The BLAS that this process has loaded, and the pool of threads that it shares with Batten's own loops. */
#ifndef BT_MACHINE_H
#define BT_MACHINE_H

/* The library's name, version and build options, separated by spaces. */
const char *bt_blas_build(void);

/* The processor family whose kernels the library chose. */
const char *bt_blas_core(void);

int bt_thread_count(void);
void bt_use_threads(int count);

#endif
