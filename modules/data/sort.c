#include "data/sort.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
  DIGIT = 11,
  PASSES = 3,
  INDEX_BITS = 64 - DIGIT * PASSES,
  SHORT_RUN = 24,
  SAMPLE = 201,
  THREADED = 50000
};
static const uint64_t INDEX = ((uint64_t)1 << INDEX_BITS) - 1;

/* An integer that orders as the double does, and is the same for both zeros. NaN has the greatest. */
static uint64_t key_of(double x) {
  if (isnan(x)) return UINT64_MAX;
  uint64_t bits;
  x += 0.0;
  memcpy(&bits, &x, sizeof bits);
  return bits >> 63 ? ~bits : bits | (uint64_t)1 << 63;
}

static void insertion_sort(const double *x, uint64_t *items, size_t n) {
  for (size_t i = 1; i < n; i++) {
    uint64_t item = items[i], key = key_of(x[item & INDEX]);
    size_t j = i;
    for (; j > 0 && key_of(x[items[j - 1] & INDEX]) > key; j--) items[j] = items[j - 1];
    items[j] = item;
  }
}

/* Sorts the items by their high bits. The result lands in `spare`. */
static void radix_passes(uint64_t *items, uint64_t *spare, size_t n) {
  uint32_t counts[PASSES][1 << DIGIT] = {0};
  for (size_t i = 0; i < n; i++)
    for (int pass = 0; pass < PASSES; pass++)
      counts[pass][items[i] >> (INDEX_BITS + pass * DIGIT) & ((1 << DIGIT) - 1)]++;
  for (int pass = 0; pass < PASSES; pass++) {
    uint32_t *next = counts[pass], total = 0;
    for (int digit = 0; digit < 1 << DIGIT; digit++) {
      total += next[digit];
      next[digit] = total - next[digit];
    }
    uint64_t *from = pass % 2 ? spare : items, *to = pass % 2 ? items : spare;
    for (size_t i = 0; i < n; i++)
      to[next[from[i] >> (INDEX_BITS + pass * DIGIT) & ((1 << DIGIT) - 1)]++] = from[i];
  }
}

/* Each item holds an index into x under the leading bits in which the keys differ. Runs that tie on those
 * bits are sorted again, which settles the remaining ones. */
static void sort_items(const double *x, uint64_t *items, uint64_t *spare,
                       size_t n) { // NOLINT(misc-no-recursion)
  if (n <= SHORT_RUN) return insertion_sort(x, items, n);
  uint64_t least = UINT64_MAX, most = 0;
  for (size_t i = 0; i < n; i++) {
    uint64_t key = key_of(x[items[i] & INDEX]);
    least = key < least ? key : least;
    most = key > most ? key : most;
  }
  if (least == most) return;
  int shift = __builtin_clzll(most - least);
  for (size_t i = 0; i < n; i++)
    spare[i] = ((key_of(x[items[i] & INDEX]) - least) << shift & ~INDEX) | (items[i] & INDEX);
  radix_passes(spare, items, n);
  for (size_t first = 0, last = 1; first < n; first = last++) {
    while (last < n && (items[last] ^ items[first]) <= INDEX) last++;
    if (last - first > 1) sort_items(x, items + first, spare, last - first);
  }
}

/* Lists the indices of the values below a sample's median, and then the others. Returns how many are below.
 */
static size_t split(const double *x, size_t n, uint64_t *items, uint64_t *spare) {
  uint64_t sample[SAMPLE];
  for (size_t k = 0; k < SAMPLE; k++) sample[k] = k * (n / SAMPLE);
  insertion_sort(x, sample, SAMPLE);
  const uint64_t pivot = key_of(x[sample[SAMPLE / 2]]);
  size_t below = 0;
  for (size_t i = 0; i < n; i++) {
    items[below] = spare[i - below] = i;
    below += key_of(x[i]) < pivot;
  }
  memcpy(items + below, spare, (n - below) * sizeof *items);
  return below;
}

bt_status bt_order(const double *x, size_t n, double *order) {
  size_t rising = 0; /* series come sorted */
  for (; rising < n && (rising == 0 || key_of(x[rising - 1]) <= key_of(x[rising])); rising++)
    order[rising] = (double)(int64_t)rising + 1;
  if (rising == n) return BT_OK;
  uint64_t *items = n <= INDEX ? malloc((2 * n + 1) * sizeof *items) : NULL;
  if (!items) return BT_NO_MEMORY;
  bt_advise_large(items, 2 * n * sizeof *items);
  const size_t ends[] = {0, n > THREADED ? split(x, n, items, items + n) : 0, n};
  for (size_t i = 0; n <= THREADED && i < n; i++) items[i] = i;
#pragma omp parallel for if (n > THREADED)
  for (size_t half = 0; half < 2; half++) {
    size_t first = ends[half], last = ends[half + 1];
    sort_items(x, items + first, items + n + first, last - first);
    for (size_t i = first; i < last; i++) order[i] = (double)(int64_t)(items[i] & INDEX) + 1;
  }
  free(items);
  return BT_OK;
}

static uint64_t hash_row(const bt_array *X, size_t i) {
  uint64_t hash = 0;
  for (size_t k = 0; k < X->cols; k++) {
    hash = (hash ^ key_of(bt_column(X, k)[i])) * 0x9E3779B97F4A7C15U;
    hash = (hash ^ hash >> 32) * 0x9E3779B97F4A7C15U;
    hash ^= hash >> 32;
  }
  return hash;
}

static bool same_row(const bt_array *X, size_t i, size_t j) {
  for (size_t k = 0; k < X->cols; k++)
    if (bt_column(X, k)[i] != bt_column(X, k)[j]) return false;
  return true;
}

bt_status bt_distinct_rows(const bt_array *X, double *group, double *first, size_t *count) {
  size_t size = 4;
  while (size < 2 * X->rows) size *= 2;
  size_t *slots = calloc(size, sizeof *slots); /* a group's number, or 0 */
  if (!slots) return BT_NO_MEMORY;
  *count = 0;
  for (size_t i = 0; i < X->rows; i++) {
    size_t slot = hash_row(X, i) & (size - 1);
    while (slots[slot] && !same_row(X, i, (size_t)first[slots[slot] - 1] - 1)) slot = (slot + 1) & (size - 1);
    if (!slots[slot]) {
      first[*count] = (double)i + 1;
      slots[slot] = ++*count;
    }
    group[i] = (double)slots[slot];
  }
  free(slots);
  return BT_OK;
}
