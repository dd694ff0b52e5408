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

static double share(double time, double period) {
  return isinf(time) || isinf(period) ? INFINITY : time / period;
}

static bt_quota unified_limits(const char *folder) {
  double time = setting(folder, "cpu.max", 0);
  double cores = isinf(time) ? INFINITY : share(time, setting(folder, "cpu.max", 1));
  return (bt_quota){setting(folder, "memory.max", 0), cores};
}

static bt_quota memory_limits(const char *folder) {
  return (bt_quota){setting(folder, "memory.limit_in_bytes", 0), INFINITY};
}

static bt_quota cpu_limits(const char *folder) {
  return (bt_quota){INFINITY,
                    share(setting(folder, "cpu.cfs_quota_us", 0), setting(folder, "cpu.cfs_period_us", 0))};
}

typedef struct {
  const char *controller; /* as /proc/self/cgroup names it, and its folder. Version 2 has no name */
  bt_quota (*limits)(const char *folder);
} hierarchy;

/* A container sees its own group at the top, whatever its path says, so folders on the way may be missing. */
static void tighten(bt_quota *quota, const char *root, const hierarchy *tree, const char *group) {
  char folder[PATH_MAX];
  int top = snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s", root, tree->controller);
  if (top < 0 || (size_t)top >= sizeof folder) return;
  (void)snprintf(folder + top, sizeof folder - (size_t)top, "%s", strcmp(group, "/") == 0 ? "" : group);
  for (;;) {
    bt_quota found = tree->limits(folder);
    quota->bytes = lesser(quota->bytes, found.bytes);
    quota->cores = lesser(quota->cores, found.cores);
    char *slash = strrchr(folder + top, '/');
    if (!slash) return;
    *slash = '\0';
  }
}

/* Each line is NUMBER:CONTROLLER,CONTROLLER:PATH. */
bt_quota bt_group_quota(const char *root) {
  static const hierarchy trees[] = {{"", unified_limits}, {"memory", memory_limits}, {"cpu", cpu_limits}};
  bt_quota quota = {INFINITY, INFINITY};
  char line[PATH_MAX];
  (void)snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
  FILE *file = fopen(line, "re");
  if (!file) return quota;
  while (fgets(line, sizeof line, file)) {
    char *rest = line;
    strsep(&rest, ":");
    char *controllers = strsep(&rest, ":");
    const char *group = strsep(&rest, "\n");
    for (const char *name; group && (name = strsep(&controllers, ","));)
      for (size_t k = 0; k < sizeof trees / sizeof *trees; k++)
        if (strcmp(name, trees[k].controller) == 0) tighten(&quota, root, trees + k, group);
  }
  (void)fclose(file);
  return quota;
}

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
