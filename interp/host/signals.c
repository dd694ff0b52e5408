#include "interp/host/signals.h"

#include <unistd.h>

#include "base/status.h"
#include "interp/interrupt.h"

static lua_State *main_thread;
static volatile sig_atomic_t warns, warned;

static void on_signal(int number) {
  (void)number;
  static const char warning[] =
      "\nstopping after this step; one more Ctrl-C ends batten and loses the variables\n";
  if (bt_interrupted && (!warns || warned)) _exit(BT_EXIT_INTERRUPTED);
  warned = bt_interrupted;
  if (warned) (void)!write(STDERR_FILENO, warning, sizeof warning - 1);
  bt_interrupt(main_thread);
}

/* Without SA_RESTART, so that a read that is waiting returns. */
static void handle_signal(void (*handler)(int)) {
  struct sigaction action = {.sa_handler = handler};
  sigemptyset(&action.sa_mask);
  sigaction(SIGINT, &action, NULL);
}

void bt_watch_interrupts(lua_State *L) {
  main_thread = L;
  bt_watch_coroutines(L);
  handle_signal(on_signal);
}

void bt_warn_before_ending(void) { warns = 1; }

void bt_stop_watching_interrupts(void) { handle_signal(SIG_DFL); }
