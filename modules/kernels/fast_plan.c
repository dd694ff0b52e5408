/* Takes pairs of equal cubes from the root down. A pair is summed directly if that is cheapest, is translated
 * if the kernel's values between the two are smooth enough, and is otherwise split. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/fast.h"

enum { KINDS = 1 << 14, NO_KIND = KINDS };

/* The pairs of one level that share a translation. */
typedef struct {
  bt_translation where;
  double saving; /* in kernel values; 0 marks an empty slot */
  bt_field field;
  uint32_t translation;
} kind;

typedef struct {
  bt_fast_sum *plan;
  kind *kinds;
  bt_list used;                     /* slots of `kinds` */
  double translate, split, prepare; /* the costs of one translation, of a split pair's, and of making one */
  bool failed;
} planner;

static void append(planner *p, bt_list *list, const void *item, size_t size) {
  if (list->count == list->room) {
    void *larger = p->failed ? NULL : realloc(list->items, (2 * list->room + 64) * size);
    if ((p->failed = !larger)) return;
    *list = (bt_list){larger, list->count, 2 * list->room + 64};
  }
  memcpy((char *)list->items + size * list->count++, item, size);
}

static bt_cube *cube_at(const planner *p, size_t i) { return (bt_cube *)p->plan->cubes.items + i; }

/* Sorts the points by the corner that they lie in, and gives where each corner starts. */
static void sort_corners(bt_point *points, size_t n, int d, const double *center, size_t *start) {
  start[0] = 0;
  start[1 << d] = n;
  for (int axis = d - 1; axis >= 0; axis--)
    for (int corner = 0; corner < 1 << d; corner += 2 << axis) {
      size_t below = start[corner];
      for (size_t i = below; i < start[corner + (2 << axis)]; i++) {
        const bt_point moved = points[i];
        points[i] = points[below];
        points[below] = moved;
        below += moved.at[axis] < center[axis];
      }
      start[corner + (1 << axis)] = below;
    }
}

static void split(planner *p, size_t index) {
  const bt_cube parent = *cube_at(p, index);
  const int d = p->plan->series.d;
  size_t start[2][9] = {0}, first_child = p->plan->cubes.count;
  for (int side = 0; side < 2; side++) {
    if (side == BT_SITES && p->plan->symmetric)
      memcpy(start[side], start[BT_CENTERS], sizeof start[side]);
    else
      sort_corners(p->plan->points[side] + parent.first[side], parent.count[side], d, parent.center,
                   start[side]);
  }
  for (int corner = 0; corner < 1 << d; corner++) {
    bt_cube child = {.half = parent.half / 2, .corner = corner};
    for (int k = 0; k < d; k++)
      child.center[k] = parent.center[k] + (corner >> k & 1 ? child.half : -child.half);
    for (int side = 0; side < 2; side++) {
      child.first[side] = parent.first[side] + start[side][corner];
      child.count[side] = start[side][corner + 1] - start[side][corner];
    }
    if (child.count[0] + child.count[1] > 0) append(p, &p->plan->cubes, &child, sizeof child);
  }
  cube_at(p, index)->child = (uint32_t)first_child;
  cube_at(p, index)->children = (uint32_t)(p->plan->cubes.count - first_child);
}

static double values_in(const planner *p, const bt_pair *pair) {
  return (double)cube_at(p, pair->target)->count[BT_SITES] *
         (double)cube_at(p, pair->source)->count[BT_CENTERS];
}

/* Sets the pair's symmetry, and its `translation` to the slot of its kind if it could have one. */
static void classify(planner *p, bt_pair *pair) {
  const bt_cube *target = cube_at(p, pair->target), *source = cube_at(p, pair->source);
  bt_translation where = {.half = target->half};
  for (int k = 0; k < 3; k++)
    where.offset[k] = (int64_t)((target->center[k] - source->center[k]) / (2 * where.half));
  pair->symmetry = (uint32_t)bt_series_canonical(&p->plan->series, where.offset);
  pair->translation = NO_KIND + (where.offset[0] >= 2 && values_in(p, pair) <= p->translate);
  if (where.offset[0] < 2 || pair->translation > NO_KIND) return;
  uint32_t slot = (uint32_t)(where.offset[0] * 7919 + where.offset[1] * 193 + where.offset[2]) % KINDS;
  while (p->kinds[slot].saving > 0 &&
         memcmp(p->kinds[slot].where.offset, where.offset, sizeof where.offset) != 0)
    slot = (slot + 1) % KINDS;
  if (p->kinds[slot].saving == 0) {
    if (p->used.count > KINDS / 2) return;
    p->kinds[slot].where = where;
    append(p, &p->used, &slot, sizeof slot);
  }
  p->kinds[slot].saving += values_in(p, pair) - p->translate;
  pair->translation = slot;
}

/* Makes the translations of this level that are accurate and repay their making. */
static void prepare(planner *p, double half) {
  const bt_series *series = &p->plan->series;
  const uint32_t *used = p->used.items;
  double error = 0;
  for (size_t i = 0; i < p->used.count && error == 0; i++)
    if (p->kinds[used[i]].saving > p->prepare) error = bt_series_error(series, &p->plan->kernel, half);
#pragma omp parallel for schedule(dynamic) if (error > 0)
  for (size_t i = 0; i < p->used.count; i++) {
    kind *own = p->kinds + used[i];
    own->field = own->saving > p->prepare / 8 && !bt_interrupted
                     ? bt_series_probe(series, &p->plan->kernel, &own->where)
                     : BT_FIELD_ROUGH;
    if (own->field == BT_FIELD_SMOOTH && own->saving > p->prepare &&
        (error < 0 || !bt_series_translation(series, &p->plan->kernel, error, &own->where)))
      own->field = BT_FIELD_FAILED;
  }
  for (size_t i = 0; i < p->used.count; i++) {
    kind *own = p->kinds + used[i];
    p->failed |= own->field == BT_FIELD_FAILED;
    own->translation = (uint32_t)p->plan->translations.count;
    if (own->where.U.data) append(p, &p->plan->translations, &own->where, sizeof own->where);
    if (own->translation == p->plan->translations.count) free(own->where.U.data);
  }
}

static bool must_split(const planner *p, const bt_pair *pair) {
  if (pair->translation > NO_KIND || values_in(p, pair) <= p->split || p->plan->levels > BT_DEEPEST)
    return false;
  const kind *own = pair->translation < NO_KIND ? p->kinds + pair->translation : NULL;
  if (own && (own->field != BT_FIELD_ROUGH || own->saving <= p->prepare)) return false;
  /* The children's centers must be exact. */
  const bt_cube *cubes[2] = {cube_at(p, pair->target), cube_at(p, pair->source)};
  for (int k = 0; k < 6; k++)
    if (fabs(cubes[k % 2]->center[k / 2]) > 0x1p50 * cubes[0]->half) return false;
  return true;
}

static void settle(planner *p, bt_pair pair) {
  const kind *own = pair.translation < NO_KIND ? p->kinds + pair.translation : NULL;
  if (own && own->field == BT_FIELD_NONE) return;
  if (!own || !own->where.U.data) return append(p, &p->plan->near, &pair, sizeof pair);
  pair.translation = own->translation;
  append(p, &p->plan->far, &pair, sizeof pair);
  const bt_pair back = {pair.source, pair.target, pair.translation, pair.symmetry ^ 7};
  if (p->plan->symmetric) append(p, &p->plan->far, &back, sizeof back);
}

static void add_children(planner *p, const bt_pair *pair, bt_list *next) {
  const bt_cube *target = cube_at(p, pair->target), *source = cube_at(p, pair->source);
  const bool once = p->plan->symmetric && target == source;
  for (uint32_t a = target->child; a < target->child + target->children; a++)
    for (uint32_t b = once ? a : source->child; b < source->child + source->children; b++) {
      const bt_pair child = {a, b, 0, 0};
      if (values_in(p, &child) > 0) append(p, next, &child, sizeof child);
    }
}

/* Settles the pairs of one level, and returns those of the next. */
static bt_list descend(planner *p, bt_pair *pairs, size_t count) {
  const size_t first = p->plan->level_start[p->plan->levels++], last = p->plan->cubes.count;
  bt_list next = {0};
  p->plan->level_start[p->plan->levels] = last;
  for (size_t i = 0; i < count; i++) classify(p, pairs + i);
  prepare(p, cube_at(p, first)->half);
  for (size_t i = 0; i < count; i++)
    if (must_split(p, pairs + i))
      cube_at(p, pairs[i].target)->children = cube_at(p, pairs[i].source)->children = 1;
  for (size_t i = first; i < last; i++)
    if (cube_at(p, i)->children) split(p, i);
  for (size_t i = 0; i < count && !p->failed; i++) {
    if (must_split(p, pairs + i))
      add_children(p, pairs + i, &next);
    else
      settle(p, pairs[i]);
  }
  while (p->used.count > 0) p->kinds[((uint32_t *)p->used.items)[--p->used.count]] = (kind){0};
  return next;
}

/* Copies the points, and puts them in a cube whose size is a power of two. */
static bt_cube enclose(bt_fast_sum *plan, const bt_array *const *sets) {
  double low[3] = {0}, high[3] = {0}, extent = 0;
  bt_cube root = {.count = {sets[0]->rows, sets[1]->rows}};
  for (int side = 0; side < 2 - plan->symmetric; side++)
    for (size_t i = 0; i < sets[side]->rows; i++) {
      bt_point point = {.row = i};
      for (int k = 0; k < plan->series.d; k++) {
        const double x = point.at[k] = bt_column(sets[side], (size_t)k)[i];
        low[k] = side + i == 0 || x < low[k] ? x : low[k];
        high[k] = side + i == 0 || x > high[k] ? x : high[k];
      }
      plan->points[side][i] = point;
    }
  for (int k = 0; k < 3; k++) extent = fmax(extent, high[k] - low[k]);
  root.half = ldexp(1, ilogb(extent + 1e-300));
  for (int k = 0; k < plan->series.d; k++) {
    low[k] = floor(low[k] / root.half * 64) * root.half / 64;
    if (high[k] > low[k] + 2 * root.half) root.half *= 2;
  }
  for (int k = 0; k < plan->series.d; k++) root.center[k] = low[k] + root.half;
  return root;
}

static int compare(size_t a, size_t b) { return (a > b) - (a < b); }

static int by_target(const void *first, const void *second) {
  const bt_pair *a = first, *b = second;
  return a->target != b->target ? compare(a->target, b->target) : compare(a->source, b->source);
}

static int by_translation(const void *first, const void *second) {
  const bt_pair *a = first, *b = second;
  int group = compare(a->target / BT_CUBES_TOGETHER, b->target / BT_CUBES_TOGETHER);
  return group                              ? group
         : a->translation != b->translation ? compare(a->translation, b->translation)
                                            : by_target(a, b);
}

bt_status bt_fast_sum_plan(const bt_kernel *kernel, const bt_array *X, const bt_array *C, int order,
                           double uses, bt_fast_sum **out) {
  bt_fast_sum *plan = *out = calloc(1, sizeof *plan);
  if (!plan || !bt_series_init(&plan->series, (int)C->cols, order)) return BT_NO_MEMORY;
  plan->kernel = *kernel;
  plan->symmetric = X == C;
  plan->points[BT_CENTERS] = calloc(C->rows + (X == C ? 0 : X->rows), sizeof(bt_point));
  if (!plan->points[BT_CENTERS]) return BT_NO_MEMORY;
  plan->points[BT_SITES] = plan->points[BT_CENTERS] + (X == C ? 0 : C->rows);
  const double terms = plan->series.terms, ends = 1 + plan->symmetric;
  planner p = {.plan = plan,
               .kinds = calloc(KINDS, sizeof(kind)),
               .translate = ends * terms * (C->cols == 3 ? 2 : 1.5)};
  p.split = p.translate * (C->cols == 3 ? 64 : 20);
  p.prepare = 25 * terms * terms / uses;
  p.failed = !p.kinds;
  const bt_cube root = enclose(plan, (const bt_array *[]){C, X});
  bt_list pairs = {0};
  append(&p, &plan->cubes, &root, sizeof root);
  append(&p, &pairs, &(bt_pair){0}, sizeof(bt_pair));
  while (pairs.count > 0 && !p.failed && !bt_interrupted) {
    const bt_list next = descend(&p, pairs.items, pairs.count);
    free(pairs.items);
    pairs = next;
  }
  free(pairs.items);
  free(p.kinds);
  free(p.used.items);
  if (plan->near.count) qsort(plan->near.items, plan->near.count, sizeof(bt_pair), by_target);
  if (plan->far.count) qsort(plan->far.items, plan->far.count, sizeof(bt_pair), by_translation);
  return p.failed ? BT_NO_MEMORY : bt_poll();
}

void bt_fast_sum_release(bt_fast_sum *plan) {
  if (!plan) return;
  for (size_t i = 0; i < plan->translations.count; i++)
    free(((bt_translation *)plan->translations.items)[i].U.data);
  void *const blocks[] = {plan->translations.items, plan->cubes.items,        plan->near.items,
                          plan->far.items,          plan->points[BT_CENTERS], plan};
  for (size_t i = 0; i < sizeof blocks / sizeof *blocks; i++) free(blocks[i]);
}
