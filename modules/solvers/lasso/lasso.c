/* The lasso in rounds. Each picks a working set, minimizes over it, and measures the true gradient with one
 * pass over A, or a sketch of it; that pass checks the columns left out, and the next round refines from it.
 * A warm start usually takes one round, since the working set follows Tibshirani and others, "Strong rules
 * for discarding predictors in lasso-type problems". A cold one comes down to its lambda through larger ones.
 */
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "solvers/lasso/state.h"

enum { LEAST_CAPACITY = 2000, LEAST_INTAKE = 64, MOST_ROUNDS = 300, MOST_REFINEMENTS = 2, ALIGNMENT = 64 };

/* A sketch saves nothing on fewer entries than a cache holds. Compressed columns are far smaller than the
 * Gram matrix of as many as they have rows, so that gets a limit of its own. */
enum { LEAST_SKETCHED = 200000, MOST_SPARSE_CAPACITY = 4000 };

/* The steps after which descent.c gives way to the Gram matrix, if that has room for the non-zeros;
 * and after which it gives up. Text takes a few dozen. */
enum { PATIENT_SWEEPS = 500, MOST_SWEEPS = 20000 };

/* Columns that are worth threads for a few operations each. */
enum { THREADED_COLUMNS = 20000 };

/* On the way down, a round's lambda is at most this share of the last. */
#define DESCENT 0.7
/* Below this pivot the Gram matrix has lost digits that only the true residual can restore. */
#define CLEAR_PIVOT 1e-6

static bool is_sketched(const bt_columns *A) {
  return A->loops->estimate && A->rows * A->cols >= LEAST_SKETCHED;
}

static void *take(char *memory, size_t *used, size_t count, size_t size) {
  const size_t start = (*used + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  *used = start + count * size;
  return memory ? memory + start : NULL;
}

/* Without a ridge the non-zeros are no more than the rows. Pages of the two squares that the working set
 * never reaches cost no memory. Returns the bytes used; `memory` may be NULL. */
static size_t lay_out(bt_lasso *self, char *memory) {
  const size_t n = self->A.rows, p = self->A.cols;
  size_t m = bt_min(p, 2 * n > LEAST_CAPACITY ? 2 * n : LEAST_CAPACITY);
  if (self->A.start) m = bt_min(m, MOST_SPARSE_CAPACITY);
  self->capacity = m;
  size_t used = sizeof *self;
#define TAKE(field, count) self->field = take(memory, &used, count, sizeof *self->field)
  TAKE(weighted, n), TAKE(z, p), TAKE(norm, p), TAKE(correlation, p), TAKE(slot, p), TAKE(listed, p);
  TAKE(candidates, p), TAKE(column, m), TAKE(gradient, m), TAKE(active, m), TAKE(factored_ridge, m);
  TAKE(descent, m), TAKE(direction, m), TAKE(target, m), TAKE(gram, m * m), TAKE(factor.data, m * m);
  TAKE(fitted, n), TAKE(scratch, n), TAKE(screened, n), TAKE(doubt, p);
  if (is_sketched(&self->A))
    TAKE(sketch.level, n * p), TAKE(sketch.step, p), TAKE(sketch.length, p), TAKE(sketch.vector, n);
  if (self->A.start) {
    self->descent_state.sweeps.rows = n;
    TAKE(descent_state.order, p), TAKE(descent_state.earlier_z, p), TAKE(descent_state.earlier_fitted, n);
    TAKE(descent_state.rank, p), TAKE(descent_state.wanted, p), TAKE(descent_state.copied, p);
    TAKE(descent_state.near, p), TAKE(descent_state.watched, p);
    TAKE(descent_state.roots, n), TAKE(descent_state.lengths, p), TAKE(descent_state.common, p);
    TAKE(descent_state.entries, self->A.start[p]), TAKE(descent_state.sweeps.coordinates, p);
    TAKE(descent_state.sweeps.packed_rows, self->A.start[p]);
    TAKE(descent_state.sweeps.packed_values, self->A.start[p]);
    TAKE(descent_state.sweeps.y, p), TAKE(descent_state.sweeps.moved, n);
    TAKE(descent_state.sweeps.by_row, BT_MOST_PARTS * n), TAKE(descent_state.sweeps.by_column, 3 * p);
  }
#undef TAKE
  self->factor.lead = m;
  return used;
}

size_t bt_lasso_bytes(const bt_columns *A) { return lay_out(&(bt_lasso){.A = *A}, NULL) + ALIGNMENT; }

static void forget_members(bt_lasso *self) {
  self->members = self->actives = self->factor.size = 0;
  self->chosen = false;
  for (size_t j = 0; j < self->A.cols; j++) self->slot[j] = BT_NO_SLOT;
}

static size_t list_nonzeros(bt_lasso *self) {
  size_t count = 0;
  const double *z = self->z;
  size_t *listed = self->listed;
  for (size_t j = 0, p = self->A.cols; j < p; j++) {
    listed[count] = j;
    count += z[j] != 0;
  }
  return count;
}

void bt_lasso_refit(bt_lasso *self) {
  self->A.loops->combine(&self->A, self->listed, list_nonzeros(self), self->z, self->fitted);
}

bt_lasso *bt_lasso_start(void *memory, const bt_columns *A, const double *b, const double *w,
                         const double *z) {
  bt_lasso *self = (bt_lasso *)((char *)memory + -(uintptr_t)memory % ALIGNMENT);
  *self = (bt_lasso){.A = *A};
  lay_out(self, (char *)self);
  for (size_t j = 0; j < A->cols; j++) self->z[j] = z ? z[j] : 0;
  A->loops->norms(A, w, self->norm);
  bt_lasso_refit(self);
  bt_lasso_aim(self, b, w);
  return self;
}

void bt_lasso_aim(bt_lasso *self, const double *b, const double *w) {
  self->b = b;
  self->measured = false;
  if (w) {
    self->w = w;
    self->descent_state.weighed = false;
    forget_members(self);
  }
  const bt_columns side = {.rows = self->A.rows, .cols = 1, .value = b};
  BT_SIMD(bt_dense_columns)->norms(&side, self->w, &self->b_norm);
}

static double gradient(const bt_lasso *self, size_t j) {
  return bt_lasso_gradient(self, j, self->correlation[j]);
}

static inline double pressure(const bt_lasso *self, size_t j) {
  return bt_lasso_pressure(self, j, gradient(self, j));
}

static void correlate(bt_lasso *self, const size_t *listed, size_t count) {
  self->A.loops->correlate(&self->A, listed, count, self->weighted, self->correlation);
  for (size_t k = 0; k < count; k++) self->doubt[listed[k]] = INFINITY; /* since it may not be a pass */
}

void bt_lasso_weigh_residual(bt_lasso *self) {
#pragma omp simd
  for (size_t i = 0; i < self->A.rows; i++) self->weighted[i] = self->w[i] * (self->fitted[i] - self->b[i]);
}

void bt_lasso_find_noise(bt_lasso *self, const size_t *listed, size_t count) {
  double squares = 0;
  for (size_t k = 0; k < count; k++) {
    const double term = self->norm[listed[k]] * self->z[listed[k]];
    squares += term * term;
  }
  self->noise = 0x1p-52 * (self->b_norm + sqrt(squares));
}

void bt_lasso_measure(bt_lasso *self, bool whole) {
  bt_lasso_weigh_residual(self);
  size_t count = list_nonzeros(self);
  bt_lasso_find_noise(self, self->listed, count);
  for (size_t s = 0; s < self->members; s++)
    if (self->z[self->column[s]] == 0) self->listed[count++] = self->column[s];
  const size_t outside = whole ? bt_lasso_screen(self, self->listed + count) : 0;
  correlate(self, self->listed, count + outside);
  self->measured = true;
  if (whole) self->chosen = false;
}

static int by_ratio(const void *first, const void *second) {
  const bt_candidate *a = first, *b = second;
  if (a->ratio != b->ratio) return a->ratio > b->ratio ? -1 : 1;
  if (a->gain != b->gain) return a->gain > b->gain ? -1 : 1;
  return a->column < b->column ? -1 : 1;
}

/* Lists the zeros that may have to move, the most urgent first if they are more than `room`. A gradient is
 * taken to change about as fast as lambda does. */
static size_t find_candidates(bt_lasso *self, size_t room) {
  const double *lambda = self->penalty.lambda;
  double largest = 1;
  for (size_t j = 0; j < self->A.cols; j++)
    if (lambda[j] > 0 && pressure(self, j) > largest * lambda[j]) largest = pressure(self, j) / lambda[j];
  const double margin = fmax(1 - 1.25 * (largest - 1), 0.5);
  size_t count = 0;
  for (size_t j = 0; j < self->A.cols; j++) {
    const double size = pressure(self, j);
    if (self->z[j] == 0 && size > margin * lambda[j] + bt_lasso_slack(self, j))
      self->candidates[count++] =
          (bt_candidate){j, lambda[j] > 0 ? size / lambda[j] : INFINITY, size / self->norm[j]};
  }
  if (count > room) qsort(self->candidates, count, sizeof *self->candidates, by_ratio);
  return count;
}

/* Lists the slots of the zeros that are no candidates. */
static size_t find_idle(bt_lasso *self, size_t candidates) {
  double *wanted = memset(self->direction, 0, self->members * sizeof *wanted);
  for (size_t k = 0; k < candidates; k++)
    if (self->slot[self->candidates[k].column] != BT_NO_SLOT)
      wanted[self->slot[self->candidates[k].column]] = 1;
  size_t count = 0;
  for (size_t s = 0; s < self->members; s++)
    if (wanted[s] == 0 && self->z[self->column[s]] == 0) self->listed[count++] = s;
  return count;
}

/* Gives a column a slot, if it has none: the next of the `idle` slots listed, or else a new one. */
static void seat(bt_lasso *self, size_t j, size_t idle, size_t *seated) {
  if (self->slot[j] != BT_NO_SLOT) return;
  if (*seated < idle)
    self->slot[self->column[self->listed[*seated]]] = BT_NO_SLOT;
  else
    self->listed[*seated] = self->members++;
  self->slot[j] = self->listed[(*seated)++];
  self->column[self->slot[j]] = j;
  if (self->z[j] != 0) self->active[self->actives++] = self->slot[j];
}

/* Makes members of the non-zeros and the first candidates. A tall problem keeps every member if there is room
 * for all, since its Gram matrix is dear to make and cheap to hold. */
static bt_status admit(bt_lasso *self, size_t candidates) {
  const size_t lead = self->capacity;
  const size_t idle = bt_min(self->A.rows, lead) < self->A.cols ? find_idle(self, candidates) : 0;
  const size_t settled = self->members;
  size_t seated = 0;
  for (size_t j = 0; j < self->A.cols; j++)
    if (self->z[j] != 0) seat(self, j, idle, &seated);
  for (size_t k = 0; k < candidates; k++) seat(self, self->candidates[k].column, idle, &seated);
  const bt_seating seats = {self->column, self->listed, self->members, seated, settled, self->scratch};
  self->A.loops->gram(&self->A, self->w, &seats, self->gram, lead);
  for (size_t s = 0; s < self->members; s++)
    for (size_t k = 0; k < seated; k++)
      if (s < settled || s < self->listed[k])
        self->gram[self->listed[k] + lead * s] = self->gram[s + lead * self->listed[k]];
  for (size_t k = 0; k < seated; k++) {
    const size_t s = self->listed[k];
    self->listed[k] = self->column[s];
    self->norm[self->column[s]] = sqrt(self->gram[s + lead * s]);
  }
  correlate(self, self->listed, seated);
  return bt_poll();
}

typedef enum { OPTIMAL, MEMBER_VIOLATES, OUTSIDER_VIOLATES } verdict;

static verdict judge(const bt_lasso *self) {
  verdict found = OPTIMAL;
  for (size_t j = 0; j < self->A.cols; j++) {
    if (bt_lasso_violation(self, j, gradient(self, j), 1) <= 8 * bt_lasso_slack(self, j)) continue;
    if (self->slot[j] == BT_NO_SLOT) return OUTSIDER_VIOLATES;
    found = MEMBER_VIOLATES;
  }
  return found;
}

/* One round. If more zeros would move than it takes in, it solves for the multiple of lambda, below
 * `*ceiling`, at which the rest would not. */
static bt_status solve_round(bt_lasso *self, double *ceiling, double *level) {
  if (self->chosen) return bt_lasso_solve_members(self, *level);
  self->chosen = true;
  const size_t nonzeros = list_nonzeros(self);
  const size_t room = bt_min(LEAST_INTAKE + nonzeros / 2, self->capacity - nonzeros);
  const size_t count = find_candidates(self, room);
  *level = fmax(1, fmin(count > room ? self->candidates[room].ratio : 1, *ceiling));
  if (isinf(*level))
    *level = 1;
  else
    *ceiling = DESCENT * *level;
  const bt_status status = admit(self, bt_min(count, room));
  return status == BT_OK ? bt_lasso_solve_members(self, *level) : status;
}

static bt_status iterate(bt_lasso *self, bool whole, bool *crowded) {
  double ceiling = INFINITY, level = 1;
  *crowded = list_nonzeros(self) > self->capacity; /* as a start from elsewhere may be */
  if (*crowded) bt_lasso_measure(self, true);
  for (size_t round = 0, refinements = 0; round < MOST_ROUNDS && !*crowded; round++) {
    self->measured = false;
    const bt_status status = solve_round(self, &ceiling, &level);
    bt_lasso_refit(self);
    if (status != BT_OK || (!whole && level == 1)) return status;
    bt_lasso_measure(self, true);
    const verdict found = level > 1 ? OUTSIDER_VIOLATES : judge(self);
    if (found == OUTSIDER_VIOLATES)
      *crowded = self->capacity < self->A.cols && self->actives + LEAST_INTAKE > self->capacity;
    else if ((found == OPTIMAL && bt_lasso_least_pivot(self) > CLEAR_PIVOT) ||
             ++refinements > MOST_REFINEMENTS)
      break;
  }
  return BT_OK;
}

/* Whether descent.c has given the answer, or the best that there will be. */
static bool descend(bt_lasso *self, bool whole, double tolerance, bool persist) {
  if (!self->A.start || tolerance == 0) return false;
  if (!self->stalled && bt_lasso_descend(self, whole, tolerance, PATIENT_SWEEPS)) return true;
  if (!persist) return true;
  const size_t nonzeros = list_nonzeros(self);
  self->stalled = self->capacity == self->A.cols || nonzeros + nonzeros / 2 < self->capacity;
  if (self->stalled) return false;
  forget_members(self);
  bt_lasso_descend(self, whole, tolerance, MOST_SWEEPS);
  return true;
}

bt_status bt_lasso_solve(bt_lasso *self, const bt_lasso_penalty *penalty, bool whole, double tolerance,
                         bool persist, bt_lasso_answer *answer) {
  self->penalty = *penalty;
  self->steps = 0;
  answer->crowded = false;
  answer->descended = descend(self, whole, tolerance, persist);
  if (!answer->descended && !(self->measured && self->passes > 0)) bt_lasso_measure(self, self->passes == 0);
  const bt_status status = answer->descended ? bt_poll() : iterate(self, whole, &answer->crowded);
  if (status != BT_OK) {
    forget_members(self);
    return status;
  }
  memcpy(answer->z, self->z, self->A.cols * sizeof *self->z);
#pragma omp simd
  for (size_t i = 0; i < self->A.rows; i++) answer->residual[i] = self->fitted[i] - self->b[i];
  answer->steps = self->steps;
  if (!whole) return BT_OK;
  memcpy(answer->correlation, self->correlation, self->A.cols * sizeof *self->correlation);
#pragma omp parallel for if (self->A.cols > THREADED_COLUMNS)
  for (size_t j = 0; j < self->A.cols; j++) {
    const double push = -gradient(self, j), lambda = penalty->lambda[j], z = self->z[j];
    answer->signs[j] = z == 0 && fabs(push) < lambda ? push / lambda : copysign(1, z == 0 ? push : z);
  }
  answer->independent = !answer->descended && bt_lasso_least_pivot(self) > CLEAR_PIVOT;
  return BT_OK;
}
