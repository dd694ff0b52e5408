#include "interp/library/turn.h"

#include <omp.h>
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "interp/interrupt.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static locale_t plain_locale;
static bool forked;

/* Of the turn that heeds SIGINT. */
static struct sigaction hosts_action;
static lua_State *volatile running;
static pthread_t runner;

static void take_lock(void) { pthread_mutex_lock(&lock); }

static void release_lock(void) { pthread_mutex_unlock(&lock); }

/* gcc's OpenMP would wait for ever for the parent's threads. */
static void start_child(void) {
  forked = true;
  release_lock();
}

static void prepare_process(void) {
  plain_locale = newlocale(LC_ALL_MASK, "C", NULL);
  pthread_atfork(take_lock, release_lock, start_child);
}

/* Only the thread that runs a state may set its hook. */
static void on_sigint(int number, siginfo_t *details, void *context) {
  if (!pthread_equal(pthread_self(), runner)) {
    pthread_kill(runner, number);
    return;
  }
  bt_interrupt(running);
  if (hosts_action.sa_handler == SIG_DFL) return;
  if (hosts_action.sa_flags & SA_SIGINFO)
    hosts_action.sa_sigaction(number, details, context);
  else
    hosts_action.sa_handler(number);
}

static bool catch_sigint(lua_State *L) {
  if (gettid() != getpid() || sigaction(SIGINT, NULL, &hosts_action) != 0 ||
      hosts_action.sa_handler == SIG_IGN)
    return false;
  running = L;
  runner = pthread_self();
  struct sigaction action = {
      .sa_sigaction = on_sigint, .sa_mask = hosts_action.sa_mask, .sa_flags = SA_SIGINFO};
  return sigaction(SIGINT, &action, NULL) == 0;
}

bt_turn bt_begin_turn(lua_State *L, bool heed_sigint) {
  static pthread_once_t prepared = PTHREAD_ONCE_INIT;
  pthread_once(&prepared, prepare_process);
  take_lock();
  bt_turn turn = {L, uselocale(plain_locale), omp_get_max_threads(), omp_get_max_active_levels(),
                  heed_sigint && catch_sigint(L)};
  if (forked) {
    omp_set_num_threads(1);
    omp_set_max_active_levels(0);
  }
  return turn;
}

bool bt_end_turn(const bt_turn *turn) {
  if (turn->heeds_sigint) sigaction(SIGINT, &hosts_action, NULL);
  bool interrupted = turn->heeds_sigint && bt_end_interruption(turn->L);
  omp_set_max_active_levels(turn->levels);
  omp_set_num_threads(turn->threads);
  uselocale(turn->locale);
  release_lock();
  return interrupted;
}
