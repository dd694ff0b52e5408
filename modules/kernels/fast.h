/* The plan of a fast kernel sum: a tree of cubes over the centers and the sites, with the pairs of cubes that
 * meet directly and those that meet through their series. fast_plan.c makes it and fast_sum.c carries it out.
 */
#ifndef BT_FAST_H
#define BT_FAST_H

#include "kernels/series.h"

enum { BT_CENTERS, BT_SITES, BT_DEEPEST = 48 };

/* The translations into this many neighbouring cubes are made together, by one thread. */
enum { BT_CUBES_TOGETHER = 64 };

typedef struct {
  double at[3];
  size_t row;
} bt_point;

/* A cube is split only where some pair needs that. Cubes are listed level by level. */
typedef struct {
  double center[3], half;
  size_t first[2], count[2]; /* of its centers and its sites */
  uint32_t child, children;
  int corner;
} bt_cube;

typedef struct {
  uint32_t target, source, translation, symmetry;
} bt_pair;

typedef struct {
  void *items;
  size_t count, room;
} bt_list;

struct bt_fast_sum {
  bt_kernel kernel;
  bt_series series;
  bool symmetric; /* the sites are the centers, and each near pair is listed once for both its ends */
  bt_point *points[2];
  bt_list cubes, translations;
  bt_list near; /* pairs, by target */
  bt_list far;  /* pairs, by group of targets and then translation */
  size_t levels, level_start[BT_DEEPEST + 2];
};

#endif
