/* Jobs: fresh copies of this program, each joined to its parent by a channel, which is a socket pair. They
 * are never forked, since a fork after OpenMP has started can hang. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/environment.h"
#include "linalg/machine.h"
#include "study/native.h"

enum { CHANNEL = 3, MOST_WORDS = 8, PIECE = 1 << 16 };

static int check_int(lua_State *L, int index) { return (int)luaL_checkinteger(L, index); }

static int spawn(char *const words[], char *const environment[], int channel, pid_t *child) {
  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions);
  if (error) return error;
  error = posix_spawn_file_actions_adddup2(&actions, channel, CHANNEL);
  if (!error) error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  if (!error) error = posix_spawn(child, "/proc/self/exe", &actions, NULL, words, environment);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

/* A child inherits this thread's cores, and under OMP_PROC_BIND those are only the first place's. */
static int spawn_unbound(char *const words[], char *const environment[], int channel, pid_t *child) {
  cpu_set_t own, all;
  bool widened = bt_unbound_cores(&all) && sched_getaffinity(0, sizeof own, &own) == 0 &&
                 sched_setaffinity(0, sizeof all, &all) == 0;
  int error = spawn(words, environment, channel, child);
  if (widened) sched_setaffinity(0, sizeof own, &own);
  return error;
}

/* start(changes to the environment, word, ...) -> the job's process id and its channel */
static int l_start(lua_State *L) {
  char *words[MOST_WORDS + 2] = {"batten"};
  for (int k = 1; k < lua_gettop(L) && k <= MOST_WORDS; k++) words[k] = (char *)luaL_checkstring(L, k + 1);
  char **environment = bt_push_environment(L, 1);
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) return luaL_fileresult(L, 0, NULL);
  pid_t child = -1;
  int error = spawn_unbound(words, environment, ends[1], &child);
  close(ends[1]);
  if (error) {
    close(ends[0]);
    errno = error;
    return luaL_fileresult(L, 0, NULL);
  }
  lua_pushinteger(L, child);
  lua_pushinteger(L, ends[0]);
  return 2;
}

/* serve() -> the channel to the parent, whose death now ends this process too */
static int l_serve(lua_State *L) {
  if (fcntl(CHANNEL, F_SETFD, FD_CLOEXEC) != 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0)
    return luaL_fileresult(L, 0, NULL);
  lua_pushinteger(L, CHANNEL);
  return 1;
}

/* send(channel, bytes) */
static int l_send(lua_State *L) {
  size_t left;
  int channel = check_int(L, 1);
  for (const char *bytes = luaL_checklstring(L, 2, &left); left > 0;) {
    bt_check_status(L, bt_poll());
    ssize_t sent = send(channel, bytes, left, MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return luaL_fileresult(L, 0, NULL);
    if (sent > 0) bytes += sent, left -= (size_t)sent;
  }
  return luaL_fileresult(L, 1, NULL);
}

/* receive(channel) -> the bytes that have come, waiting for some; nothing once the other end is gone */
static int l_receive(lua_State *L) {
  char bytes[PIECE];
  ssize_t count;
  do {
    count = read(check_int(L, 1), bytes, sizeof bytes);
    bt_check_status(L, bt_poll());
  } while (count < 0 && errno == EINTR);
  if (count > 0) lua_pushlstring(L, bytes, (size_t)count);
  return count > 0;
}

/* wait(channels, milliseconds) -> those that can be received from */
static int l_wait(lua_State *L) {
  size_t count = lua_rawlen(L, 1);
  int milliseconds = check_int(L, 2);
  struct pollfd *channels = bt_push_block(L, count, sizeof *channels);
  for (size_t k = 0; k < count; k++) {
    lua_rawgeti(L, 1, (lua_Integer)k + 1);
    channels[k] = (struct pollfd){.fd = check_int(L, -1), .events = POLLIN};
    lua_pop(L, 1);
  }
  if (poll(channels, count, milliseconds) < 0 && errno != EINTR)
    bt_error(L, "cannot wait for the jobs: %s", strerror(errno));
  bt_check_status(L, bt_poll());
  lua_newtable(L);
  lua_Integer ready = 0;
  for (size_t k = 0; k < count; k++)
    if (channels[k].revents) {
      lua_pushinteger(L, channels[k].fd);
      lua_rawseti(L, -2, ++ready);
    }
  return 1;
}

/* stop(process, channel [, at_once]) -> how it ended, in words. A job ends when its channel is closed. */
static int l_stop(lua_State *L) {
  pid_t child = check_int(L, 1);
  int how = 0;
  luaL_argcheck(L, child > 0, 1, "no such job");
  close(check_int(L, 2));
  do {
    if (lua_toboolean(L, 3) || bt_interrupted) kill(child, SIGKILL);
  } while (waitpid(child, &how, 0) < 0 && errno == EINTR);
  if (WIFEXITED(how))
    lua_pushfstring(L, "exited with status %d", WEXITSTATUS(how));
  else
    lua_pushfstring(L, "was ended by signal %d (%s)", WTERMSIG(how), strsignal(WTERMSIG(how)));
  return 1;
}

void bt_study_add_jobs(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"start", l_start}, {"serve", l_serve}, {"send", l_send}, {"receive", l_receive},
      {"wait", l_wait},   {"stop", l_stop},   {NULL, NULL},
  };
  luaL_setfuncs(L, functions, 0);
}
