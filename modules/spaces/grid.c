#include <math.h>

#include "spaces/bases.h"

/* A site's two neighbouring nodes along one axis, and their weights, which are NaN outside. */
typedef struct {
  size_t node[2];
  double weight[2];
} cell;

static cell cell_of(const bt_axis *axis, double x, bool slope) {
  double length = axis->to - axis->from, cells = (double)(axis->points - !axis->periodic);
  double u = (axis->periodic ? bt_wrap(x - axis->from, length) : x - axis->from) / length * cells;
  double slack =
      1e-15 * (fabs(axis->from) + fabs(axis->to)) / length * cells; /* an end, computed another way */
  if (!(u >= -slack && u <= cells + slack)) return (cell){{0, 1}, {NAN, NAN}};
  if (fabs(u - rint(u)) <= slack) u = rint(u);
  double below = fmax(fmin(floor(u), cells - 1), 0), t = u - below;
  size_t node = (size_t)below;
  return (cell){{node, node + 1 == axis->points ? 0 : node + 1},
                {slope ? -cells / length : 1 - t, slope ? cells / length : t}};
}

size_t bt_grid_design(const bt_axis *axes, const bt_array *X, const double *orders, bt_sparse *B) {
  size_t corners = (size_t)1 << X->cols, outside = SIZE_MAX;
#pragma omp parallel for reduction(min : outside) if (X->rows > 10000)
  for (size_t i = 0; i < X->rows; i++) {
    int32_t *column = B->column + i * corners;
    double *value = B->value + i * corners;
    column[0] = 0;
    value[0] = 1;
    for (size_t k = 0, stride = 1, made = 1; k < X->cols; stride *= axes[k++].points, made *= 2) {
      cell at = cell_of(axes + k, bt_column(X, k)[i], orders[k] != 0);
      if (isnan(at.weight[0]) && !isnan(bt_column(X, k)[i])) outside = bt_min(outside, i);
      for (size_t j = 2 * made; j-- > 0;) {
        column[j] = column[j & (made - 1)] + (int32_t)(stride * at.node[j >= made]);
        value[j] = value[j & (made - 1)] * at.weight[j >= made];
      }
    }
    B->start[i + 1] = (i + 1) * corners;
  }
  return outside + 1;
}

typedef struct {
  size_t low[BT_MAX_GRID_DIMENSION], high[BT_MAX_GRID_DIMENSION];
  bool closed[BT_MAX_GRID_DIMENSION]; /* still a full circle along that axis */
} box;

static double *list_nodes(const box *b, const size_t *points, double *order) {
  for (size_t k = b->low[2]; k < b->high[2]; k++)
    for (size_t j = b->low[1]; j < b->high[1]; j++)
      for (size_t i = b->low[0]; i < b->high[0]; i++)
        *order++ = (double)(1 + i + points[0] * (j + points[1] * k));
  return order;
}

/* George's nested dissection: both halves of the longest side, then the slab between them. */
static double *dissect(box b, const size_t *points, size_t reach,
                       double *order) { // NOLINT(misc-no-recursion)
  size_t axis = 0;
  for (size_t k = 1; k < BT_MAX_GRID_DIMENSION; k++)
    if (b.high[k] - b.low[k] > b.high[axis] - b.low[axis]) axis = k;
  size_t length = b.high[axis] - b.low[axis];
  if (length <= 2 * reach) return list_nodes(&b, points, order);
  size_t cut = b.low[axis] + (b.closed[axis] ? 0 : (length - reach) / 2);
  b.closed[axis] = false;
  box before = b, slab = b, after = b;
  before.high[axis] = slab.low[axis] = cut;
  slab.high[axis] = after.low[axis] = cut + reach;
  if (cut > b.low[axis]) order = dissect(before, points, reach, order);
  return list_nodes(&slab, points, dissect(after, points, reach, order));
}

void bt_grid_dissection(const bt_axis *axes, size_t dimension, size_t reach, double *order) {
  box whole = {0};
  for (size_t k = 0; k < BT_MAX_GRID_DIMENSION; k++) {
    whole.high[k] = k < dimension ? axes[k].points : 1;
    whole.closed[k] = k < dimension && axes[k].periodic;
  }
  dissect(whole, whole.high, reach, order);
}
