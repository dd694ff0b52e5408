/* The program `batten`: makes the settings that hold for the whole process, then loads batten-core.so and
 * runs it. OpenMP and OpenBLAS read their settings from the environment as they load, so neither can be
 * linked here.
 */
#include <dlfcn.h>
#include <limits.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/quota.h"
#include "interp/host/program.h"

/* The variables that are set only while the libraries load: scripts and their children see the user's. */
static struct { const char *name, *before; } lent[3];
static size_t lent_count;

static void lend(const char *name, const char *value) {
  lent[lent_count].name = name;
  lent[lent_count].before = getenv(name);
  lent_count++;
  setenv(name, value, 1);
}

static void restore_environment(void) {
  for (size_t k = 0; k < lent_count; k++)
    if (lent[k].before)
      setenv(lent[k].name, lent[k].before, 1);
    else
      unsetenv(lent[k].name);
}

/* An idle thread of gcc's OpenMP spins for some ten milliseconds before it sleeps, and one of LLVM's for 200.
 * On a busy machine, where two of our threads share a core, every barrier then costs that much. */
static void shorten_spin(void) {
  if (getenv("OMP_WAIT_POLICY")) return;
  if (!getenv("GOMP_SPINCOUNT")) lend("GOMP_SPINCOUNT", "2000");
  if (!getenv("KMP_BLOCKTIME")) lend("KMP_BLOCKTIME", "0");
}

/* One for each core, or as many as a quota of processor time can keep busy. */
static int default_threads(void) {
  cpu_set_t cores;
  int count = sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : CPU_SETSIZE;
  double quota = bt_group_cores("");
  while (count - 1 >= quota) count--;
  return count;
}

static void choose_threads(void) {
  const char *given = getenv("OMP_NUM_THREADS");
  long asked = given ? strtol(given, NULL, 10) : 0;
  char count[16];
  int wanted = asked > 0 && asked < INT_MAX ? (int)asked : default_threads();
  (void)snprintf(count, sizeof count, "%d", bt_affordable_threads(wanted));
  lend("OMP_NUM_THREADS", count);
}

/* Has malloc reuse the arrays that a computation frees. Fresh pages cost more than arithmetic on them does.
 */
static void keep_freed_memory(void) {
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
}

static void carry_on(int number) { (void)number; }

/* A write past `ulimit -f` then fails, as on a full disk; and children leave their exit status. */
static void set_signals(void) {
  (void)signal(SIGXFSZ, carry_on);
  (void)signal(SIGCHLD, SIG_DFL);
}

static bool has_room_to_start(void) {
  enum { LIBRARIES = 128 << 20 };
  const double least = LIBRARIES + BT_BUFFERS_PER_THREAD * BT_BLAS_BUFFER;
  if (bt_address_limit() >= least) return true;
  (void)fprintf(stderr, "batten: ulimit -v or -d allows %.0f kB, and Batten needs at least %.0f\n",
                bt_address_limit() / 1024, least / 1024);
  return false;
}

/* The core is beside the program where it was built, and in ../lib/batten once installed. */
static const bt_program_entries *load_core(void) {
  char folder[PATH_MAX] = "", path[PATH_MAX + 32];
  char *slash = readlink("/proc/self/exe", folder, sizeof folder - 1) > 0 ? strrchr(folder, '/') : NULL;
  if (slash) *slash = '\0';
  (void)snprintf(path, sizeof path, "%s/batten-core.so", folder);
  if (access(path, F_OK) != 0) (void)snprintf(path, sizeof path, "%s/../lib/batten/batten-core.so", folder);
  void *core = dlopen(path, RTLD_LAZY | RTLD_GLOBAL); /* a script's C modules find Lua in it */
  const bt_program_entries *entries = core ? dlsym(core, "bt_program") : NULL;
  if (!entries)
    (void)fprintf(
        stderr,
        "batten: cannot load batten-core.so, which belongs beside the program or in ../lib/batten: %s\n",
        dlerror());
  return entries;
}

int main(int argc, char **argv) {
  (void)argc;
  if (!has_room_to_start()) return EXIT_FAILURE;
  keep_freed_memory();
  set_signals();
  shorten_spin();
  choose_threads();
  const bt_program_entries *program = load_core();
  if (!program) return EXIT_FAILURE;
  program->read_environment();
  restore_environment();
  return program->run(argv);
}
