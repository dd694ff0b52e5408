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

/* Whole numbers from 1 to `most`. */
void bt_random_integers(bt_random *rng, uint64_t most, size_t n, double *out);

/* One value in each of the n equal parts of [0, 1), in random order. */
void bt_random_strata(bt_random *rng, size_t n, double *out);

/* Beyond this mean, rounding would show in the probabilities of the counts. */
#define BT_LARGEST_POISSON_MEAN 1e12

/* A count with a mean from 0 to BT_LARGEST_POISSON_MEAN. */
double bt_random_poisson(bt_random *rng, double mean);

#endif
