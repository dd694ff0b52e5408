#include "base/memory.h"

#include <malloc.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/sizes.h"

static double container_limit(void) {
  char text[32] = "";
  FILE *file = fopen("/sys/fs/cgroup/memory.max", "r");
  if (!file) return INFINITY;
  double bytes = fgets(text, sizeof text, file) ? strtod(text, NULL) : 0; /* "max" reads as 0 */
  (void)fclose(file);
  return bytes > 0 ? bytes : INFINITY;
}

double bt_memory_limit(void) {
  static double limit = 0;
  if (limit == 0) {
    struct rlimit space;
    limit = fmin((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE), container_limit());
    if (getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY)
      limit = fmin(limit, (double)space.rlim_cur);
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

void bt_keep_freed_memory(void) {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
}

void bt_advise_large(void *block, size_t bytes) {
#ifdef MADV_HUGEPAGE
  if (bytes < (size_t)3 << 20) return;
  size_t page = (size_t)sysconf(_SC_PAGESIZE), skip = page - (uintptr_t)block % page;
  (void)madvise((char *)block + skip, bytes - skip, MADV_HUGEPAGE);
#endif
}
