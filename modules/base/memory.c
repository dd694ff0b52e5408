#include "base/memory.h"

#include <math.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/quota.h"
#include "base/sizes.h"

double bt_memory_limit(void) {
  static double limit = 0;
  if (limit == 0) {
    double machine = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    limit = fmin(machine, fmin(bt_group_memory(""), bt_address_limit()));
  }
  return limit;
}

void bt_copy(void *to, const void *from, size_t bytes) {
  enum { PIECE = 2 << 20 };
  if (bytes <= PIECE) return (void)memcpy(to, from, bytes);
#pragma omp parallel for
  for (size_t at = 0; at < bytes; at += PIECE)
    memcpy((char *)to + at, (const char *)from + at, bt_min(PIECE, bytes - at));
}

void bt_fill(double *to, size_t count, double value) {
  enum { THREADED = 1 << 18 };
#pragma omp parallel for simd if (parallel : count > THREADED)
  for (size_t i = 0; i < count; i++) to[i] = value;
}

void bt_advise_large(void *block, size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes < (size_t)3 << 20) return;
  size_t page = (size_t)sysconf(_SC_PAGESIZE), skip = -(uintptr_t)block % page;
  (void)madvise((char *)block + skip, bytes - skip, MADV_HUGEPAGE);
#endif
}
