#include "base/quota.h"

#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

static double lesser(double a, double b) { return a < b ? a : b; }

/* The number at a position, from 0, in a file of one line. "max" and -1 say that there is no limit. */
static double setting(const char *folder, const char *name, int position) {
  char path[PATH_MAX + NAME_MAX], line[64];
  (void)snprintf(path, sizeof path, "%s/%s", folder, name);
  FILE *file = fopen(path, "re");
  if (!file) return INFINITY;
  char *rest = fgets(line, sizeof line, file);
  (void)fclose(file);
  long long value = 0;
  for (int k = 0; rest && k <= position; k++) value = strtoll(rest, &rest, 10);
  return value > 0 ? (double)value : INFINITY;
}

static double unified_memory(const char *folder) { return setting(folder, "memory.max", 0); }

static double legacy_memory(const char *folder) { return setting(folder, "memory.limit_in_bytes", 0); }

static double share(double time, const char *folder, const char *name, int position) {
  double period = isinf(time) ? INFINITY : setting(folder, name, position);
  return isinf(period) ? INFINITY : time / period;
}

static double unified_cores(const char *folder) {
  return share(setting(folder, "cpu.max", 0), folder, "cpu.max", 1);
}

static double legacy_cores(const char *folder) {
  return share(setting(folder, "cpu.cfs_quota_us", 0), folder, "cpu.cfs_period_us", 0);
}

typedef double limit_reader(const char *folder);

/* A container sees its own group at the top, whatever its path says, so folders on the way may be missing. */
static double least_above(const char *root, const char *controller, const char *group, limit_reader *limit) {
  char folder[PATH_MAX];
  int top = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s", root, controller);
  if (top < 0 || (size_t)top >= sizeof folder) return INFINITY;
  (void)snprintf(folder + top, sizeof folder - (size_t)top, "%s", strcmp(group, "/") == 0 ? "" : group);
  double least = limit(folder);
  for (char *slash; (slash = strrchr(folder + top, '/'));) {
    *slash = '\0';
    least = lesser(least, limit(folder));
  }
  return least;
}

/* Each line is NUMBER:CONTROLLER,CONTROLLER:PATH. That of version 2 names no controller. */
static double group_limit(const char *root, const char *controller, limit_reader *legacy,
                          limit_reader *unified) {
  double least = INFINITY;
  char line[PATH_MAX];
  (void)snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
  FILE *file = fopen(line, "re");
  if (!file) return least;
  while (fgets(line, sizeof line, file)) {
    char *rest = line;
    strsep(&rest, ":");
    char *names = strsep(&rest, ":");
    const char *group = strsep(&rest, "\n");
    for (const char *name; group && (name = strsep(&names, ","));)
      if (!*name || strcmp(name, controller) == 0)
        least = lesser(least, least_above(root, name, group, *name ? legacy : unified));
  }
  (void)fclose(file);
  return least;
}

double bt_group_memory(const char *root) {
  return group_limit(root, "memory", legacy_memory, unified_memory);
}

double bt_group_cores(const char *root) { return group_limit(root, "cpu", legacy_cores, unified_cores); }

static double resource_limit(int resource) {
  struct rlimit limit;
  bool set = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
  return set ? (double)limit.rlim_cur : INFINITY;
}

double bt_address_limit(void) { return lesser(resource_limit(RLIMIT_AS), resource_limit(RLIMIT_DATA)); }

int bt_affordable_threads(int wanted) {
  enum { STACK_AND_ARENA = 72 << 20 }; /* what glibc maps for a thread that calls malloc */
  double most = bt_address_limit() / 2 / (BT_BUFFERS_PER_THREAD * BT_BLAS_BUFFER + STACK_AND_ARENA);
  return most < 1 ? 1 : (int)lesser(most, wanted);
}
