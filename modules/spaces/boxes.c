/* Product rules for the means over many boxes, each cut at the breaks that lie inside it. */
#include <math.h>

#include "spaces/bases.h"

size_t bt_count_below(const bt_array *values, double x) {
  size_t low = 0, high = values->rows;
  while (low < high) {
    size_t middle = low + (high - low) / 2;
    if (values->data[middle] < x)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

/* How many pieces box i has along an axis, and the first break inside it. */
static size_t pieces_of(const bt_boxes *boxes, size_t i, size_t k, size_t *first) {
  const double low = bt_column(boxes->low, k)[i], high = bt_column(boxes->high, k)[i];
  *first = bt_count_below(boxes->breaks[k], nextafter(low, INFINITY));
  return high > low ? bt_count_below(boxes->breaks[k], high) - *first + 1 : 1;
}

double bt_box_nodes(const bt_boxes *boxes) {
  double total = 0;
  for (size_t i = 0; i < boxes->low->rows; i++) {
    double nodes = 1;
    for (size_t k = 0, first; k < boxes->low->cols; k++)
      nodes *= (double)(pieces_of(boxes, i, k, &first) * boxes->nodes->rows);
    total += nodes;
  }
  return total;
}

/* Repeats the `made` nodes from `start` on for each node of box i along an axis; returns how many there are
 * then. */
static size_t extend(const bt_boxes *boxes, size_t i, size_t k, size_t start, size_t made, bt_array *X,
                     double *weights) {
  const double low = bt_column(boxes->low, k)[i], high = bt_column(boxes->high, k)[i];
  size_t first;
  const size_t pieces = pieces_of(boxes, i, k, &first), count = boxes->nodes->rows;
  const double *inside = boxes->breaks[k]->data + first;
  for (size_t node = pieces * count; node-- > 0;) { /* the first copy, which is the source, is written last */
    const size_t piece = node / count, to = start + node * made;
    const double from = piece > 0 ? inside[piece - 1] : low,
                 length = (piece + 1 < pieces ? inside[piece] : high) - from;
    const double weight = boxes->weights->data[node % count] * (pieces > 1 ? length / (high - low) : 1);
    for (size_t j = 0; j < made; j++) {
      for (size_t earlier = 0; earlier < k; earlier++)
        bt_column(X, earlier)[to + j] = bt_column(X, earlier)[start + j];
      bt_column(X, k)[to + j] = from + length * boxes->nodes->data[node % count];
      weights[to + j] = weights[start + j] * weight;
    }
  }
  return made * pieces * count;
}

void bt_box_rule(const bt_boxes *boxes, bt_array *X, bt_sparse *W) {
  for (size_t i = 0, start = 0; i < boxes->low->rows; i++) {
    size_t made = 1;
    W->value[start] = 1;
    for (size_t k = 0; k < X->cols; k++) made = extend(boxes, i, k, start, made, X, W->value);
    for (; made > 0; made--, start++) W->column[start] = (int32_t)start;
    W->start[i + 1] = start;
  }
}
