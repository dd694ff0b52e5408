/* How a routine of the core ended. The core never raises, prints or exits. */
#ifndef BT_STATUS_H
#define BT_STATUS_H

#include <signal.h>

typedef enum {
  BT_OK,
  BT_NO_MEMORY,
  BT_INTERRUPTED,
  BT_SINGULAR, /* a matrix is singular, or not positive definite, to working precision */
  BT_NO_CONVERGENCE,
} bt_status;

/* Set by the host on Ctrl-C. Long loops poll it and return BT_INTERRUPTED; only the host clears it. */
extern volatile sig_atomic_t bt_interrupted;

static inline bt_status bt_poll(void) { return bt_interrupted ? BT_INTERRUPTED : BT_OK; }

const char *bt_status_text(bt_status status);

#endif
