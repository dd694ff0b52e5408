/* How many threads a call into the BLAS may have. OpenBLAS divides its work among omp_get_max_threads()
 * threads, which then wait for each other, so it hangs unless OpenMP really starts that many. */
#ifndef BT_THREADS_H
#define BT_THREADS_H

#include <omp.h>
#include <stddef.h>

/* The size of the team that a parallel region gets here, once OpenMP may not choose a smaller one. */
static inline int bt_team_size(void) {
  if (omp_get_active_level() >= omp_get_max_active_levels()) return 1;
  return omp_get_max_threads() < omp_get_thread_limit() ? omp_get_max_threads() : omp_get_thread_limit();
}

/* OpenMP's settings for the calling thread, which belong to the host. */
typedef struct {
  int count, dynamic;
} bt_thread_settings;

static inline bt_thread_settings bt_limit_threads(double work) {
  const double few = 4e6; /* operations that take about as long as waking a thread */
  bt_thread_settings before = {omp_get_max_threads(), omp_get_dynamic()};
  omp_set_dynamic(0);
  omp_set_num_threads(work < few ? 1 : bt_team_size());
  return before;
}

static inline void bt_restore_threads(const bt_thread_settings *before) {
  omp_set_dynamic(before->dynamic);
  omp_set_num_threads(before->count);
}

/* Goes before every call of a BLAS or LAPACK routine that multiplies matrices. Until the end of the block the
 * BLAS has a whole team, or one thread if the floating-point operations are few: left to itself it wakes the
 * others for the smallest triangular products. */
#define BT_THREADS_FOR(work)                                                                                 \
  __attribute__((cleanup(bt_restore_threads), unused)) const bt_thread_settings threads_before =             \
      bt_limit_threads(work)

/* The operations of a product of m by n and n by k. */
static inline double bt_work(size_t m, size_t n, size_t k) { return 2 * (double)m * (double)n * (double)k; }

#endif
