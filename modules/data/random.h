/* Random numbers that are the same, bit for bit, on every machine. */
#ifndef BT_DATA_RANDOM_H
#define BT_DATA_RANDOM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  uint64_t state[4];
  double spare; /* normal values come in pairs */
  bool has_spare;
} bt_random;

/* The streams of one seed are unrelated to each other and to those of other seeds. */
bt_random bt_random_start(uint64_t seed, uint64_t stream);

/* Each fills out[0..n). Uniform values lie in [0, 1), and a permutation is of 1..n. */
void bt_random_uniform(bt_random *rng, size_t n, double *out);
void bt_random_normal(bt_random *rng, size_t n, double *out);
void bt_random_permutation(bt_random *rng, size_t n, double *out);

#endif
