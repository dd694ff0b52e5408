/* A' diag(w) A for a tall sparse A, as pieces: sparse rows, each of which adds to the row of its owner. */
#ifndef BT_GRAM_H
#define BT_GRAM_H

#include "linalg/sparse.h"

/* Where a group starts: in the order of A's rows, and among the pieces and their entries. */
typedef struct {
  size_t first, rows, entries;
} bt_gram_group_start;

typedef struct {
  const bt_sparse *A;
  const double *weights;       /* may be NULL */
  uint32_t *order;             /* scratch for four times A's rows */
  bt_gram_group_start *groups; /* one for each column of A, and a last for the long rows */
  bt_sparse *pieces;
  double *owners; /* counting from 1 */
} bt_gram_job;

/* Sorts the rows into groups. Those too long for a block come last, and are left out of the pieces. */
void bt_gram_group(bt_gram_job *job);

/* Runs twice: first without `pieces`, to count them in `groups`, and then to fill them. */
bt_status bt_gram_pieces(bt_gram_job *job);

/* After the first run, whether the rows of a group share enough columns. */
bool bt_gram_pays(const bt_gram_job *job);

#endif
