/* Runs another program, with no shell in between. What it writes comes through a pipe, which no full disk or
 * limit on a file's size can cut short. */
#ifndef BT_PLOT_PROCESS_H
#define BT_PLOT_PROCESS_H

#include <stddef.h>

enum { BT_STATUS_LOST = -1 };

typedef struct {
  char *const *arguments, *const *environment; /* arguments[0] is looked for on the PATH */
  int input, errors, data;                     /* open files, which become its descriptors 0, 2 and 3 */
} bt_process;

typedef struct {
  char *output; /* from malloc, for the caller to free even after a failure */
  size_t size;
  int status; /* 128 + N after signal N; BT_STATUS_LOST where the host ignores SIGCHLD or reaps every child */
} bt_process_result;

/* Starts the program and waits for its end. Returns 0 or an errno. Ctrl-C ends the program. */
int bt_process_run(const bt_process *process, bt_process_result *result);

#endif
