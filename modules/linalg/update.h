/* A Cholesky factor H = L L' that follows H as rows and columns come and go. */
#ifndef BT_UPDATE_H
#define BT_UPDATE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  size_t size, lead; /* L is the lower triangle of order `size`, stored by columns `lead` apart */
  double *data;
} bt_factor;

static inline double *bt_factor_at(const bt_factor *L, size_t i, size_t j) {
  return L->data + i + j * L->lead;
}

/* Grows to `size`. The caller has put H's new rows, up to the diagonal, where L's will be. Returns false, and
 * keeps the old factor, if H is no longer positive definite. */
bool bt_factor_extend(bt_factor *L, size_t size);

/* Deletes a row and column of H; later ones move up. `scratch` holds L->size values. */
void bt_factor_remove(bt_factor *L, size_t index, double *scratch);

/* x = H^-1 x */
void bt_factor_solve(const bt_factor *L, double *x);

#endif
