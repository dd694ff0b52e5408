#include "kernels/neighbours.h"

#include <math.h>
#include <stdlib.h>

#include "base/clamp.h"

enum { LEAF = 16, DEEPEST = 64, ROOM = 4 * BT_MOST_NEIGHBOURS + LEAF };

/* Each level's distance is this share of the last one's, squared. */
static const double SHRINK = 0.6;

typedef struct {
  double at[3];
  size_t row;
} point;

typedef struct {
  double low[3], high[3];
} box;

/* Box i holds a range of the points, whose halves are in boxes 2 i and 2 i + 1. */
typedef struct {
  point *points;
  box *boxes;
  size_t n;
} tree;

typedef struct {
  size_t box, first, count;
} branch;

static point point_at(const bt_array *X, size_t i) {
  point p = {.row = i};
  for (size_t k = 0; k < X->cols; k++) p.at[k] = bt_column(X, k)[i];
  return p;
}

static inline double square(double x) { return x * x; }

static inline double between(const double *a, const double *b) {
  return square(a[0] - b[0]) + square(a[1] - b[1]) + square(a[2] - b[2]);
}

static inline double from_box(const box *b, const double *at) {
  return between(at,
                 (double[]){bt_clamp(at[0], b->low[0], b->high[0]), bt_clamp(at[1], b->low[1], b->high[1]),
                            bt_clamp(at[2], b->low[2], b->high[2])});
}

/* Quickselect, without a branch on the comparison: leaves the `rank` least along the axis in front. */
#define SELECT(type, key)                                                                                    \
  for (uint64_t state = n; n > 1;) {                                                                         \
    state = state * 6364136223846793005U + 1442695040888963407U;                                             \
    const double pivot = items[(state >> 33) % n].key;                                                       \
    size_t below = 0;                                                                                        \
    for (int ties = 0; ties < 2 && below == 0; ties++) {                                                     \
      for (size_t i = 0; i < n; i++) {                                                                       \
        const type moved = items[i];                                                                         \
        items[i] = items[below];                                                                             \
        items[below] = moved;                                                                                \
        below += ties ? !(moved.key > pivot) : moved.key < pivot;                                            \
      }                                                                                                      \
      if (ties && below >= rank) return;                                                                     \
    }                                                                                                        \
    if (below == rank) return;                                                                               \
    if (below > rank) {                                                                                      \
      n = below;                                                                                             \
    } else {                                                                                                 \
      items += below;                                                                                        \
      n -= below;                                                                                            \
      rank -= below;                                                                                         \
    }                                                                                                        \
  }

static void select_points(point *items, size_t n, size_t rank, int axis) { SELECT(point, at[axis]) }

static void build(const tree *t, branch b) { // NOLINT(misc-no-recursion)
  point *points = t->points + b.first;
  box own = {{INFINITY, INFINITY, INFINITY}, {-INFINITY, -INFINITY, -INFINITY}};
  for (size_t i = 0; i < b.count; i++)
    for (int k = 0; k < 3; k++) {
      own.low[k] = bt_lesser(points[i].at[k], own.low[k]);
      own.high[k] = bt_greater(points[i].at[k], own.high[k]);
    }
  t->boxes[b.box] = own;
  if (b.count <= LEAF) return;
  int axis = 0;
  for (int k = 1; k < 3; k++) axis = own.high[k] - own.low[k] > own.high[axis] - own.low[axis] ? k : axis;
  select_points(points, b.count, b.count / 2, axis);
  /* A task takes only scalars: for a struct gcc writes a copy function, which LLVM's runtime calls wrongly.
   */
  const size_t lower = 2 * b.box, first = b.first, count = b.count / 2;
#pragma omp task if (b.count > 20000)
  build(t, (branch){lower, first, count});
  build(t, (branch){2 * b.box + 1, b.first + b.count / 2, b.count - b.count / 2});
}

/* Over the rows from `first` up to `last`. One block, which `points` owns; NULL without memory. */
static tree tree_of(const bt_array *X, size_t first, size_t last) {
  tree t = {.n = last - first};
  t.points = malloc(t.n * sizeof(point) + (4 * t.n / LEAF + 4) * sizeof(box));
  if (!t.points) return t;
  t.boxes = (box *)(t.points + t.n);
  for (size_t i = 0; i < t.n; i++) t.points[i] = point_at(X, first + i);
#pragma omp parallel if (t.n > 20000)
#pragma omp single
  build(&t, (branch){1, 0, t.n});
  return t;
}

/* Pops branches until one is a leaf within the squared distance `reach` of the site, nearer halves first. */
static inline bool next_leaf(const tree *t, const double *at, double reach, branch *stack, int *depth,
                             branch *leaf) {
  while (*depth > 0) {
    branch b = stack[--*depth];
    for (double away = from_box(t->boxes + b.box, at); away <= reach;) {
      if (b.count <= LEAF) return *leaf = b, true;
      const branch halves[2] = {{2 * b.box, b.first, b.count / 2},
                                {2 * b.box + 1, b.first + b.count / 2, b.count - b.count / 2}};
      const double gaps[2] = {from_box(t->boxes + 2 * b.box, at), from_box(t->boxes + 2 * b.box + 1, at)};
      const int near = gaps[1] < gaps[0];
      stack[*depth] = halves[!near];
      *depth += gaps[!near] <= reach;
      b = halves[near];
      away = gaps[near];
    }
  }
  return false;
}

#define EACH_LEAF(t, at, reach)                                                                              \
  branch stack[DEEPEST], leaf;                                                                               \
  stack[0] = (branch){1, 0, (t)->n};                                                                         \
  for (int depth = 1; next_leaf(t, at, reach, stack, &depth, &leaf);)

static void claim(const tree *t, const double *at, double reach, double *nearest) {
  EACH_LEAF(t, at, reach)
  for (size_t i = leaf.first; i < leaf.first + leaf.count; i++)
    nearest[i] = bt_lesser(between(t->points[i].at, at), nearest[i]);
}

bt_status bt_coarse_to_fine(const bt_array *X, size_t given, double *order, double *ends, size_t *levels) {
  const tree t = tree_of(X, 0, X->rows);
  double *nearest = malloc((X->rows + 1) * sizeof *nearest); /* of the sites taken, squared; -1 once taken */
  const bool ready = t.points && nearest;
  for (size_t i = 0; ready && i < t.n; i++) {
    nearest[i] = between(t.boxes[1].low, t.boxes[1].high);
    for (size_t j = 0; j < given; j++) {
      const point anchor = point_at(X, (size_t)order[j] - 1);
      nearest[i] =
          anchor.row == t.points[i].row ? -1 : bt_lesser(between(anchor.at, t.points[i].at), nearest[i]);
    }
  }
  *levels = 0;
  for (size_t taken = given; ready && taken < t.n && !bt_interrupted; ends[(*levels)++] = (double)taken) {
    double reach = 0;
    for (size_t i = 0; i < t.n && *levels + 1 < BT_MOST_LEVELS; i++)
      reach = bt_greater(SHRINK * nearest[i], reach);
    for (size_t i = 0; i < t.n; i++) {
      if (nearest[i] < reach) continue;
      order[taken++] = (double)t.points[i].row + 1;
      nearest[i] = -1;
      claim(&t, t.points[i].at, reach, nearest);
    }
  }
  free(t.points);
  free(nearest);
  return ready ? bt_poll() : BT_NO_MEMORY;
}

typedef struct {
  double square;
  size_t row;
} candidate;

static void select_candidates(candidate *items, size_t n, size_t rank) { SELECT(candidate, square) }

/* Keeps the `count` nearest, and returns the squared distance of the farthest of them. */
static double keep_nearest(candidate *found, size_t n, size_t count) {
  double reach = 0;
  if (n > count) select_candidates(found, n, count);
  for (size_t i = 0; i < count; i++) reach = bt_greater(found[i].square, reach);
  return reach;
}

/* Finds that many points with rows below `before`. `reach` is a guess at the squared distance that holds
 * them, and the result is the true one. */
static double search(const tree *t, const double *at, size_t before, size_t count, double reach,
                     candidate *found) {
  for (int tries = 0;; reach = ++tries < 6 ? 2 * reach : INFINITY) {
    size_t n = 0;
    EACH_LEAF(t, at, reach) {
      for (const point *p = t->points + leaf.first; p < t->points + leaf.first + leaf.count; p++) {
        found[n] = (candidate){between(p->at, at), p->row};
        n += !(found[n].square > reach) & (p->row < before);
      }
      if (n < 3 * count + 8) continue;
      reach = keep_nearest(found, n, count);
      n = count;
    }
    if (n >= count || reach == INFINITY) return keep_nearest(found, n, bt_min(n, count));
  }
}

static bt_status fill_rows(const bt_array *C, size_t last, const bt_array *X, size_t from, size_t to,
                           size_t count, size_t anchors, bt_sparse *W) {
  const tree t = tree_of(C, bt_min(anchors, last), last);
  const size_t width = count + anchors;
  if (!t.points) return BT_NO_MEMORY;
#pragma omp parallel for schedule(dynamic) if (to - from > 1000)
  for (size_t first = from; first < to; first += 256) {
    double reach = INFINITY;
    candidate found[ROOM] = {0};
    for (size_t i = first; i < bt_min(first + 256, to) && !bt_interrupted; i++) {
      const point site = point_at(X, i);
      const size_t before = X == C ? i : last,
                   others = before > anchors ? bt_min(before - anchors, count) : 0;
      if (others > 0 && isfinite(between(site.at, site.at)))
        reach = search(&t, site.at, before, others, 1.4 * reach, found);
      for (size_t k = 0; k < width; k++) {
        const bool present = k < anchors ? before >= anchors : k - anchors < others;
        W->column[i * width + k] = !present ? 0 : (int32_t)(k < anchors ? k : found[k - anchors].row);
        W->value[i * width + k] = present;
      }
    }
  }
  free(t.points);
  return bt_poll();
}

bt_status bt_nearest(const bt_array *C, const bt_array *X, size_t count, size_t anchors, bt_sparse *W) {
  for (size_t i = 0; i <= X->rows; i++) W->start[i] = i * (count + anchors);
  if (X != C) return fill_rows(C, C->rows, X, 0, X->rows, count, anchors, W);
  /* A tree over each doubling of the rows keeps at least half of its points eligible. */
  bt_status status = BT_OK;
  for (size_t last = C->rows; last > 0 && status == BT_OK; last /= 2)
    status = fill_rows(C, last, C, last / 2, last, count, anchors, W);
  return status;
}
