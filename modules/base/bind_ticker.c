/* base.ticker: one line on the terminal, with the time taken so far. A timer's thread draws it, so it keeps
 * moving during a single long call into LAPACK. base/progress.lua writes its text. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/binding.h"

enum { SILENT_SECONDS = 1, REDRAW_NANOSECONDS = 200000000 };

#define ERASE "\r\033[K"
#define UNWRAPPED(text) "\033[?7l" text "\033[?7h"

static timer_t timer;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
  char text[256];
  struct timespec start;
  bool active, drawn;
} line;

static void draw(union sigval unused) {
  (void)unused;
  pthread_mutex_lock(&lock);
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  long seconds = now.tv_sec - line.start.tv_sec - (now.tv_nsec < line.start.tv_nsec);
  pid_t foreground = tcgetpgrp(STDERR_FILENO);
  if (line.active && seconds >= SILENT_SECONDS && (foreground < 0 || foreground == getpgrp())) {
    (void)dprintf(STDERR_FILENO, ERASE UNWRAPPED("[%ld:%02ld] %s"), seconds / 60, seconds % 60, line.text);
    line.drawn = true;
  }
  pthread_mutex_unlock(&lock);
}

/* erase(): clears the line until it is next drawn. */
static int l_erase(lua_State *L) {
  (void)L;
  pthread_mutex_lock(&lock);
  if (line.drawn) (void)dprintf(STDERR_FILENO, ERASE);
  line.drawn = false;
  pthread_mutex_unlock(&lock);
  return 0;
}

/* set([text]): the first text starts the clock, and nil ends the line. */
static int l_set(lua_State *L) {
  static const struct itimerspec running = {.it_value.tv_sec = SILENT_SECONDS,
                                            .it_interval.tv_nsec = REDRAW_NANOSECONDS};
  static const struct itimerspec stopped = {0};
  const char *text = luaL_optstring(L, 1, NULL);
  pthread_mutex_lock(&lock);
  if (line.active != (text != NULL)) {
    line.active = text != NULL;
    clock_gettime(CLOCK_MONOTONIC, &line.start);
    timer_settime(timer, 0, text ? &running : &stopped, NULL);
  }
  (void)snprintf(line.text, sizeof line.text, "%s", text ? text : "");
  pthread_mutex_unlock(&lock);
  return text ? 0 : l_erase(L);
}

/* The module is false unless standard error is a terminal that can redraw a line. */
int bt_open_ticker(lua_State *L) {
  static const luaL_Reg functions[] = {{"set", l_set}, {"erase", l_erase}, {NULL, NULL}};
  struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = draw};
  const char *terminal = getenv("TERM");
  if (isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0) &&
      timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
    luaL_newlib(L, functions);
  else
    lua_pushboolean(L, false);
  return 1;
}
