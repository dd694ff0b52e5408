#include "plot/process.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/status.h"

/* The files are first copied clear of 0 to 3, since any of them may have one of those numbers here. */
static int start(char *const arguments[], const int files[BT_PROCESS_FILES], pid_t *child) {
  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions), copies[BT_PROCESS_FILES];
  if (error) return error;
  for (int k = 0; k < BT_PROCESS_FILES; k++) {
    copies[k] = fcntl(files[k], F_DUPFD_CLOEXEC, BT_PROCESS_FILES);
    if (!error) error = copies[k] < 0 ? errno : posix_spawn_file_actions_adddup2(&actions, copies[k], k);
  }
  if (!error) error = posix_spawnp(child, arguments[0], &actions, NULL, arguments, environ);
  for (int k = 0; k < BT_PROCESS_FILES; k++)
    if (copies[k] >= 0) close(copies[k]);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

int bt_process_run(char *const arguments[], const int files[BT_PROCESS_FILES], int *status) {
  pid_t child = -1;
  int error = start(arguments, files, &child), how = 0;
  if (error || child <= 0) return error ? error : ECHILD;
  for (;;) {
    if (bt_interrupted) kill(child, SIGKILL);
    if (waitpid(child, &how, 0) == child) break;
    if (errno != EINTR) return errno;
  }
  *status = WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
  return 0;
}
