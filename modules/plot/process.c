#include "plot/process.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/status.h"

enum { FILES = 4, PIECE = 1 << 16 };

/* The files are first copied clear of 0 to 3, since any of them may have one of those numbers here. */
static int start(const bt_process *process, int output, pid_t *child) {
  const int files[FILES] = {process->input, output, process->errors, process->data};
  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions), copies[FILES];
  if (error) return error;
  for (int k = 0; k < FILES; k++) {
    copies[k] = fcntl(files[k], F_DUPFD_CLOEXEC, FILES);
    if (!error) error = copies[k] < 0 ? errno : posix_spawn_file_actions_adddup2(&actions, copies[k], k);
  }
  if (!error)
    error =
        posix_spawnp(child, process->arguments[0], &actions, NULL, process->arguments, process->environment);
  for (int k = 0; k < FILES; k++)
    if (copies[k] >= 0) close(copies[k]);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

static int read_all(int source, bt_process_result *result) {
  FILE *memory = open_memstream(&result->output, &result->size);
  if (!memory) return ENOMEM;
  int error = 0;
  for (ssize_t count = 1; count != 0 && !error;) {
    char piece[PIECE];
    count = read(source, piece, sizeof piece);
    if (count < 0 && errno != EINTR) error = errno;
    if (count > 0 && fwrite(piece, (size_t)count, 1, memory) != 1) error = ENOMEM;
    if (bt_interrupted) error = EINTR;
  }
  return fclose(memory) != 0 ? ENOMEM : error;
}

static int wait_for(pid_t child) {
  int how = 0;
  while (waitpid(child, &how, 0) != child)
    if (errno != EINTR) return BT_STATUS_LOST;
  return WIFEXITED(how) ? WEXITSTATUS(how) : 128 + WTERMSIG(how);
}

int bt_process_run(const bt_process *process, bt_process_result *result) {
  *result = (bt_process_result){0};
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return errno;
  pid_t child = -1;
  int error = start(process, ends[1], &child);
  close(ends[1]);
  if (!error && child > 0) {
    error = read_all(ends[0], result);
    if (error) kill(child, SIGKILL);
    result->status = wait_for(child);
  }
  close(ends[0]);
  return error;
}
