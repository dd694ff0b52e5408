#include "linalg/machine.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/quota.h"
#include "base/threads.h"

/* OpenBLAS exports its pool of buffers, but installs no header for it. */
void *blas_memory_alloc(int position);
void blas_memory_free(void *buffer);

const char *bt_blas_build(void) { return openblas_get_config(); }

const char *bt_blas_core(void) { return openblas_get_corename(); }

int bt_thread_count(void) { return bt_team_size(); }

static bool has_room_for_buffer(void) {
  const size_t bytes = BT_BLAS_BUFFER + BT_BLAS_BUFFER / 8; /* the rest is for a thread's stack */
  void *block = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return block != MAP_FAILED && munmap(block, bytes) == 0;
}

/* Holds `count` buffers at once. They stay mapped in the pool afterwards. */
static bool fill_pool(int count) { // NOLINT(misc-no-recursion)
  if (count <= 0) return true;
  if (!has_room_for_buffer()) return false;
  void *buffer = blas_memory_alloc(0);
  bool filled = fill_pool(count - 1);
  blas_memory_free(buffer);
  return filled;
}

bool bt_reserve_threads(int count) {
  enum {
    MOST_RESERVED = 64
  }; /* OpenBLAS's pool has room for the buffers of this many, as Debian builds it */
  static int reserved = 0;
  if (count > MOST_RESERVED) count = MOST_RESERVED;
  if (count <= reserved || isinf(bt_address_limit())) return true;
  if (!fill_pool(BT_BUFFERS_PER_THREAD * count - openblas_get_num_threads())) return false;
  reserved = count;
#pragma omp parallel num_threads(count)
  (void)omp_get_thread_num(); /* maps the stacks */
  return true;
}

int bt_use_threads(int count) {
  omp_set_num_threads(bt_affordable_threads(count));
  count = bt_team_size();
  while (count > 1 && !bt_reserve_threads(count)) count--;
  openblas_set_num_threads(count);
  omp_set_num_threads(count);
  return count;
}

bool bt_unbound_cores(cpu_set_t *cores) {
  CPU_ZERO(cores);
  for (int place = 0; place < omp_get_num_places(); place++) {
    int members[CPU_SETSIZE], count = omp_get_place_num_procs(place);
    if (count > CPU_SETSIZE) return false;
    omp_get_place_proc_ids(place, members);
    for (int k = 0; k < count; k++) CPU_SET(members[k], cores);
  }
  return CPU_COUNT(cores) > 0;
}
