/* Each thread has a stretch of the rows, and a cache with a few slots for each hash. A field lies in its
 * slot, and the slots of a batch of rows are fetched together, so a lookup seldom waits for the memory. */
#include "data/repeats.h"

#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "base/sizes.h"

enum { WORDS = 3, WAYS = 4, BATCH = 32, MOST_SLOT_BITS = 18, THREADED_ROWS = 20000 };

typedef struct {
  uint64_t words[WORDS]; /* the text, and then zeros */
  uint64_t mark;         /* twice the row, counted from 1, and 1 more if it is quoted; 0 for none */
} key;

bt_field bt_field_at(const bt_dialect *dialect, const char *origin, double place) {
  static const char nothing[] = "";
  bt_field field = {{nothing, nothing}, false, false};
  if (!isnan(place)) bt_split_field(dialect, &(const char *){origin + (ptrdiff_t)place}, &field);
  return field;
}

static key key_of(bt_field field, size_t row) {
  const size_t length = (size_t)(field.text.end - field.text.start);
  key found = {0};
  if (length > sizeof found.words) return found;
  for (size_t k = 0; 8 * k < length; k++) {
    const uint64_t word = bt_eight_bytes(field.text.start + 8 * k);
    found.words[k] = word & UINT64_MAX >> (64 - 8 * bt_min(8, length - 8 * k));
  }
  found.mark = 2 * (row + 1) + field.is_quoted;
  return found;
}

static size_t hash(const key *k, int bits) {
  const uint64_t odd = 0x9e3779b97f4a7c15U;
  uint64_t mixed = 0;
  for (size_t i = 0; i < WORDS; i++) mixed = (mixed ^ mixed >> 32 ^ k->words[i]) * odd;
  return mixed >> (64 - bits);
}

static bool same(const key *a, const key *b) {
  uint64_t differs = (a->mark ^ b->mark) & 1;
  for (size_t i = 0; i < WORDS; i++) differs |= a->words[i] ^ b->words[i];
  return !differs;
}

/* Where all the slots are taken, the first gives way. */
static size_t look_up(key *slots, const key *k, size_t row) {
  if (k->mark == 0) return row;
  size_t i = 0;
  for (; i < WAYS && slots[i].mark != 0; i++)
    if (same(&slots[i], k)) return slots[i].mark / 2 - 1;
  slots[i % WAYS] = *k;
  return row;
}

bt_status bt_repeats_find(const bt_dialect *dialect, const char *origin, const double *places, size_t rows,
                          size_t *earlier) {
  bool failed = false;
#pragma omp parallel reduction(| : failed) if (rows > THREADED_ROWS)
  {
    const size_t threads = (size_t)omp_get_num_threads(), own = (size_t)omp_get_thread_num();
    const size_t start = rows * own / threads, end = rows * (own + 1) / threads;
    int bits = 1;
    while (bits < MOST_SLOT_BITS && (size_t)1 << bits < end - start) bits++;
    key *cache = calloc(((size_t)1 << bits) + WAYS, sizeof *cache), keys[BATCH], *slots[BATCH];
    failed = !cache;
    for (size_t first = start; cache && first < end && !bt_interrupted; first += BATCH) {
      const size_t count = bt_min(BATCH, end - first);
      for (size_t k = 0, row = first; k < count; k++, row++) {
        if (row + BATCH < rows && places[row + BATCH] > 0)
          __builtin_prefetch(origin + (ptrdiff_t)places[row + BATCH]);
        keys[k] = key_of(bt_field_at(dialect, origin, places[row]), row);
        slots[k] = cache + hash(&keys[k], bits);
        __builtin_prefetch(slots[k]);
        __builtin_prefetch(slots[k] + 2);
      }
      for (size_t k = 0; k < count; k++) earlier[first + k] = look_up(slots[k], &keys[k], first + k);
    }
    free(cache);
  }
  return failed ? BT_NO_MEMORY : bt_poll();
}
