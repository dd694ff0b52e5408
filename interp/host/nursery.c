/* A small script would spend a fifth of its time on the page faults of its objects, on malloc and on
 * collecting. So the first ones are laid end to end on huge pages, and their room is never used again. */
#include "interp/host/nursery.h"

#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

enum {
  HUGE_PAGE = 2 << 20,
  CAPACITY = 2 * HUGE_PAGE, /* what reading a small file and smoothing it takes */
  LARGEST = 4 << 10,        /* malloc reuses the room of larger objects, which are few */
  ALIGNMENT = alignof(max_align_t)
};

static char *nursery;
static size_t used;

static bool is_inside(const void *block) { return (uintptr_t)block - (uintptr_t)nursery < CAPACITY; }

static void *new_block(size_t size) {
  if (size > LARGEST || used + size > CAPACITY) return malloc(size);
  void *block = nursery + used;
  used += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  return block;
}

/* A lua_Alloc. */
static void *allocate(void *context, void *block, size_t old_size, size_t size) {
  (void)context;
  if (size == 0) {
    if (!is_inside(block)) free(block);
    return NULL;
  }
  if (!block) return new_block(size);
  if (!is_inside(block)) return realloc(block, size);
  if (size <= old_size) return block;
  void *larger = new_block(size);
  return larger ? memcpy(larger, block, old_size) : NULL;
}

void bt_use_nursery(lua_State *L) {
#ifndef __SANITIZE_ADDRESS__ /* which must see each object's bounds */
  nursery = aligned_alloc(HUGE_PAGE, CAPACITY);
#endif
  if (!nursery) return;
  bt_advise_large(nursery, CAPACITY);
  lua_setallocf(L, allocate, NULL);
}

/* A step counts as so many kilobytes allocated, so a negative one is credit. */
void bt_postpone_collection(lua_State *L) { lua_gc(L, LUA_GCSTEP, -(CAPACITY >> 10)); }
