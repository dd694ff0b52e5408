#include "base/status.h"

volatile sig_atomic_t bt_interrupted = 0;

const char *bt_status_text(bt_status status) {
  static const char *const texts[] = {
      [BT_OK] = "no error",
      [BT_NO_MEMORY] = "not enough memory",
      [BT_INTERRUPTED] = "interrupted",
      [BT_SINGULAR] = "the matrix is singular to working precision",
      [BT_NO_CONVERGENCE] = "a matrix factorization did not converge",
  };
  return texts[status];
}
