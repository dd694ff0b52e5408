/* Each lane solves its own system. A few of the neighbours carry the polynomial: subtracting its interpolant
 * on them from the others leaves a positive definite matrix, and with the wanted site last, Cholesky's final
 * pivot is the variance. A neighbour that rounding cannot tell from the earlier ones gets no weight. */
#include "kernels/local.h"

#include <stdlib.h>

#include "base/lanes.h"

/* What is kept of each site, before the polynomial's columns. */
enum { NUGGET = 3, COLUMN, PRESENT, MERIT, FIELDS };

/* Sites 0 to m - 1 are the neighbours, and m is the wanted one. K is a lower triangle, by rows. */
typedef struct {
  size_t m, q, stride;
  bt_lanes *sites, *K, *side, *floor;
} workspace;

BT_INLINE bt_lanes *site_at(const workspace *w, size_t a) { return w->sites + a * w->stride; }

BT_INLINE bt_lanes *row_at(const workspace *w, size_t a) { return w->K + a * (a + 1) / 2; }

BT_INLINE bt_lanes apart(const bt_lanes *a, const bt_lanes *b) {
  const bt_lanes x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
  return bt_fma(x, x, bt_fma(y, y, z * z));
}

static void load(const bt_local_job *job, const workspace *w, size_t first, size_t last) {
  for (size_t lane = 0; lane < BT_LANES; lane++)
    for (size_t a = 0, i = bt_min(first + lane, last - 1); a <= w->m; a++) {
      const bt_sites *from = a < w->m ? &job->known : &job->wanted;
      const size_t row = a < w->m ? (size_t)job->from->column[i * w->m + a] : i;
      const double present = a < w->m ? job->from->value[i * w->m + a] != 0 : 1;
      double *site = (double *)site_at(w, a) + lane;
      for (size_t k = 0; k < 3; k++) site[k * BT_LANES] = k < from->X->cols ? bt_column(from->X, k)[row] : 0;
      site[NUGGET * BT_LANES] = from->nugget ? from->nugget[row] : 0;
      site[COLUMN * BT_LANES] = (double)row;
      site[PRESENT * BT_LANES] = present;
      for (size_t k = 0; k < w->q; k++) site[(FIELDS + k) * BT_LANES] = present * bt_column(from->P, k)[row];
    }
}

/* Gauss-Jordan elimination on the polynomial's columns, which leaves the Lagrange basis of the first q sites.
 * Far sites would cost digits, so they are pivots only where the near ones do not determine the polynomial.
 */
static void choose_carriers(const workspace *w, int degree) {
  const bt_lanes *wanted = site_at(w, w->m), local = apart(site_at(w, w->m - 1), wanted) +
                                                     apart(site_at(w, w->q < w->m ? w->q : 0), wanted) +
                                                     1e-300;
  for (size_t a = 0; a < w->m; a++) {
    bt_lanes *site = site_at(w, a), share = bt_sqrt(local / (local + apart(site, wanted)));
    site[MERIT] = share;
    for (int k = 0; k < degree; k++) site[MERIT] *= share;
  }
  for (size_t k = 0; k < w->q; k++) {
    bt_lanes *pivot = site_at(w, k);
    for (size_t a = k + 1; a < w->m; a++) {
      bt_lanes *site = site_at(w, a);
      const bt_mask better =
          bt_magnitude(site[FIELDS + k]) * site[MERIT] > bt_magnitude(pivot[FIELDS + k]) * pivot[MERIT];
      for (size_t field = 0; field < w->stride; field++) {
        const bt_lanes kept = pivot[field];
        pivot[field] = bt_select(better, site[field], kept);
        site[field] = bt_select(better, kept, site[field]);
      }
    }
    const bt_lanes inverse = 1 / pivot[FIELDS + k];
    for (size_t a = k + 1; a <= w->m; a++) {
      bt_lanes *P = site_at(w, a) + FIELDS, share = P[k] * inverse;
      for (size_t l = 0; l < w->q; l++) P[l] = l == k ? share : P[l] - share * pivot[FIELDS + l];
    }
  }
}

static void fill(const bt_kernel *kernel, const workspace *w) {
  const size_t q = w->q;
  for (size_t a = 0; a <= w->m; a++) {
    bt_lanes *row = row_at(w, a);
    const bt_lanes site[3] = {site_at(w, a)[0], site_at(w, a)[1], site_at(w, a)[2]};
    for (size_t b = 0; b <= a; b++) row[b] = apart(site, site_at(w, b));
  }
  kernel->profile->value(kernel, (double *)w->K, (w->m + 1) * (w->m + 2) / 2 * BT_LANES);
  const bt_lanes at_zero = bt_magnitude(w->K[0]);
  for (size_t a = 0; a <= w->m; a++) row_at(w, a)[a] += site_at(w, a)[NUGGET];
  for (size_t a = q; a <= w->m; a++) {
    bt_lanes *row = row_at(w, a), *side = w->side + a * q;
    const bt_lanes *P = site_at(w, a) + FIELDS;
    for (size_t k = 0; k < q; k++) {
      side[k] = row[k];
      for (size_t l = 0; l < q; l++) side[k] -= 0.5 * P[l] * (l < k ? row_at(w, k)[l] : row_at(w, l)[k]);
      const bt_lanes share = P[k], own = side[k];
      for (size_t b = q; b <= a; b++)
        row[b] -= bt_fma(share, w->side[b * q + k], own * site_at(w, b)[FIELDS + k]);
    }
    w->floor[a] = 2e-14 * (at_zero + bt_magnitude(row[a])) + 1e-300;
  }
}

/* Subtracts the earlier columns from column j of `count` rows, and scales it. */
BT_INLINE void eliminate(const workspace *w, size_t a, size_t count, size_t j, bt_lanes inverse) {
  bt_lanes *rows[4], sums[4];
  const bt_lanes *pivot = row_at(w, j);
  for (size_t i = 0; i < count; i++) sums[i] = (rows[i] = row_at(w, a + i))[j];
  for (size_t k = w->q; k < j; k++)
    for (size_t i = 0; i < count; i++) sums[i] = bt_fma(-pivot[k], rows[i][k], sums[i]);
  for (size_t i = 0; i < count; i++) rows[i][j] = sums[i] * inverse;
}

/* Leaves the weights in K's last row, and returns the variance. */
static bt_lanes solve(const workspace *w) {
  bt_lanes *last = row_at(w, w->m);
  for (size_t j = w->q; j < w->m; j++) {
    bt_lanes *row = row_at(w, j);
    const bt_mask usable = (row[j] > w->floor[j]) & (site_at(w, j)[PRESENT] != 0);
    const bt_lanes inverse = row[j] = bt_select(usable, 1 / bt_sqrt(row[j]), bt_splat(0));
    size_t a = j + 1;
    for (; a + 3 <= w->m; a += 4) eliminate(w, a, 4, j, inverse);
    for (; a <= w->m; a++) eliminate(w, a, 1, j, inverse);
    for (a = j + 1; a <= w->m; a++) row_at(w, a)[a] -= row_at(w, a)[j] * row_at(w, a)[j];
  }
  for (size_t k = 0; k < w->q; k++) last[k] = site_at(w, w->m)[FIELDS + k];
  for (size_t j = w->m; j-- > w->q;) {
    const bt_lanes *row = row_at(w, j), weight = last[j] *= row[j];
    for (size_t k = w->q; k < j; k++) last[k] -= weight * row[k];
    for (size_t k = 0; k < w->q; k++) last[k] -= weight * site_at(w, j)[FIELDS + k];
  }
  return bt_select(last[w->m] < w->floor[w->m], w->floor[w->m], last[w->m]);
}

static bool krige(const bt_local_job *job, size_t first, size_t last) {
  workspace w = {.m = job->from->start[1], .q = job->known.P->cols};
  w.stride = FIELDS + w.q;
  const size_t n = w.m + 1, size = (n * (w.stride + w.q + 1) + n * (n + 1) / 2 + 8) * sizeof(bt_lanes);
  if (!(w.sites = aligned_alloc(sizeof(bt_lanes), size))) return false;
  w.side = (bt_lanes *)memset(w.sites, 0, size) + n * w.stride;
  w.floor = w.side + n * w.q;
  w.K = w.floor + n;
  for (; first < last; first += BT_LANES) {
    load(job, &w, first, last);
    choose_carriers(&w, job->degree);
    fill(job->kernel, &w);
    const bt_lanes variance = solve(&w);
    for (size_t lane = 0, i = first; lane < BT_LANES && i < last; lane++, i++) {
      const bool determined = w.q == 0 || site_at(&w, w.q - 1)[PRESENT][lane] != 0;
      job->variance[i] = determined ? variance[lane] : INFINITY;
      for (size_t a = 0; a < w.m; a++) {
        job->W->column[i * w.m + a] = (int32_t)site_at(&w, a)[COLUMN][lane];
        job->W->value[i * w.m + a] = determined ? row_at(&w, w.m)[a][lane] : 0;
      }
    }
  }
  free(w.sites);
  return true;
}

const bt_local_loops BT_SIMD_NAME(bt_local) = {krige};
