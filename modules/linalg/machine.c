#include "linalg/machine.h"

#include <cblas.h>
#include <omp.h>

const char *bt_blas_build(void) { return openblas_get_config(); }

const char *bt_blas_core(void) { return openblas_get_corename(); }

int bt_thread_count(void) { return omp_get_max_threads(); }

void bt_use_threads(int count) {
  openblas_set_num_threads(count);
  omp_set_num_threads(count);
}
