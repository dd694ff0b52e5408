/* The mean of a kernel, or of a derivative of it, over a box in one argument or in both.
 *
 * Under a linear map only the difference of the two sites matters. Along each axis it has a trapezoid for its
 * density, so even two boxes need an integral over just one. That is cut into cells, each of which gets the
 * Gauss rule that its distance from the kernel's singular point calls for: the error falls by rho^2 for each
 * node, where rho is the size of the largest Bernstein ellipse clear of that point (Trefethen, "Is Gauss
 * quadrature better than Clenshaw-Curtis?"). On a sphere the smaller of two boxes gets a rule of its own,
 * outside that. */
#include <math.h>
#include <string.h>

#include "kernels/functionals.h"

enum { AXES = BT_MOST_BOX_AXES, MOST_ORDER = 12, ROOM = 2048, THREADED_PAIRS = 200 };

/* By the box's dimension: the most nodes along an axis, whose product must fit in ROOM; the error that is
 * allowed to a kernel with a singular point, relative to its values; and the share of a compact kernel's
 * reach down to which cells on its edge are cut. More dimensions make each digit dearer. */
static const int ORDERS[AXES + 1] = {0, MOST_ORDER, 10, 8, 6};
static const double ROUGH_ERRORS[AXES + 1] = {0, 1e-16, 1e-11, 1e-9, 1e-8};
static const double EDGE_SHARES[AXES + 1] = {0, 1e-3, 0.1, 0.5, 1};

/* An analytic kernel's matrix is so near singular that it needs nearly every digit. */
static const double SMOOTH_ERRORS[AXES + 1] = {0, 1e-16, 1e-14, 1e-13, 1e-10};

/* Even at the singular point Gauss's rule converges about as it would with the first rho. A kernel that
 * decays, and a sine, act like a rho of the second number times the width, or the radian, over a cell's
 * half-length. */
static const double LEAST_RHO = 1.4, WIDTH_RHO = 3;

/* On a sphere the outer rule has the first error, and cells of at most so many widths or radii, up to that
 * many. */
static const double OUTER_ERROR = 1e-9, OUTER_WIDTHS = 2, OUTER_RADII = 0.5, OUTER_CELLS = 16;

/* No halving changes a double after this many. */
enum { DEEPEST = 64 * AXES };

static const double RADIAN = 0.017453292519943295;

/* Gauss's rules on [-1, 1], whose weights add up to 1, by their number of nodes. */
typedef struct {
  double node[MOST_ORDER + 1][MOST_ORDER], weight[MOST_ORDER + 1][MOST_ORDER];
} rules;

/* A cell's stretch of one axis, as offsets from the gap. Its density is mass (1 + tilt x) for x in [-1, 1].
 */
typedef struct {
  double middle, half, mass, tilt;
} span;

typedef struct {
  span along[AXES];
} cell;

typedef struct {
  const bt_pairs *pairs;
  const bt_terrain *terrain;
  const rules *gauss;
  size_t axes, coordinates; /* the user's and the kernel's */
  double width, error;
  double rates[AXES][AXES], lengths[AXES]; /* of each of the user's axes in the kernel's coordinates */
  double gap[AXES];               /* the first site less the second; on a sphere, the box less the point */
  double origin[2], from[3], way; /* there: that point, also in space, and -1 if it is the first side's */
  double size;                    /* the distance at which the kernel's values count as 1 */
  double total;
  size_t count; /* of the nodes that wait below */
  double u[AXES][ROOM], weights[ROOM];
} integral;

static void make_rules(rules *gauss) {
  for (int n = 1; n <= MOST_ORDER; n++)
    for (int i = 0; i < n; i++) {
      double x = cos(180 * RADIAN * (i + 0.75) / (n + 0.5)), slope = 1;
      for (int step = 0; step < 6; step++) { /* Newton's, on Legendre's polynomial */
        double before = 1, value = x;
        for (int m = 1; m < n; m++) {
          const double next = ((2 * m + 1) * x * value - m * before) / (m + 1);
          before = value;
          value = next;
        }
        slope = n * (x * value - before) / (x * x - 1);
        x -= value / slope;
      }
      gauss->node[n][i] = x;
      gauss->weight[n][i] = 1 / ((1 - x * x) * slope * slope);
    }
}

static double lesser(double a, double b) { return a < b ? a : b; }
static double greater(double a, double b) { return a > b ? a : b; }

static void flush(integral *I) {
  const bt_partial *partial = &I->pairs->partial;
  for (size_t first = 0; first < I->count; first += BT_KERNEL_CHUNK) {
    const size_t n = bt_min(I->count - first, BT_KERNEL_CHUNK);
    _Alignas(64) double G[BT_KERNEL_CHUNK];
    const double *gaps[BT_MOST_MIXED];
    double sum = 0;
    memset(G, 0, (n + 7) / 8 * 8 * sizeof *G);
    for (size_t c = 0; c < I->coordinates; c++) {
      const double *u = I->u[c] + first;
#pragma omp simd
      for (size_t i = 0; i < n; i++) G[i] += u[i] * u[i];
    }
    for (size_t k = 0; k < partial->count; k++) gaps[k] = I->u[partial->axis[k]] + first;
    bt_partial_values(&I->pairs->kernel, partial, gaps, G, n);
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < n; i++) sum += I->weights[first + i] * G[i];
    I->total += sum;
  }
  I->count = 0;
}

static void in_space(double radius, double longitude, double latitude, double *point) {
  const double ring = radius * cos(RADIAN * latitude);
  point[0] = ring * cos(RADIAN * longitude);
  point[1] = ring * sin(RADIAN * longitude);
  point[2] = radius * sin(RADIAN * latitude);
}

static void add_linear_nodes(integral *I, const cell *box, const int *orders) {
  double *weights = I->weights + I->count;
  size_t made = 1;
  weights[0] = 1;
  for (size_t c = 0; c < I->coordinates; c++) I->u[c][I->count] = 0;
  for (size_t k = 0; k < I->axes; made *= (size_t)orders[k++]) {
    const span *s = box->along + k;
    for (size_t a = (size_t)orders[k]; a-- > 0;) { /* the first copy, which is the source, is written last */
      const double x = I->gauss->node[orders[k]][a], t = I->gap[k] + (s->middle + s->half * x);
      const double weight = s->mass * (1 + s->tilt * x) * I->gauss->weight[orders[k]][a];
      for (size_t i = 0; i < made; i++) weights[a * made + i] = weights[i] * weight;
      for (size_t c = 0; c < I->coordinates; c++) {
        double *u = I->u[c] + I->count;
        const double step = I->rates[k][c] * t;
        for (size_t i = 0; i < made; i++) u[a * made + i] = u[i] + step;
      }
    }
  }
  I->count += made;
}

static void add_spherical_nodes(integral *I, const cell *box, const int *orders) {
  double cosine[2][MOST_ORDER], sine[2][MOST_ORDER];
  for (size_t k = 0; k < 2; k++)
    for (int a = 0; a < orders[k]; a++) {
      const double offset = box->along[k].middle + box->along[k].half * I->gauss->node[orders[k]][a];
      cosine[k][a] = cos(RADIAN * (I->origin[k] + I->gap[k] + offset));
      sine[k][a] = sin(RADIAN * (I->origin[k] + I->gap[k] + offset));
    }
  const double mass = box->along[0].mass * box->along[1].mass, radius = I->terrain->sphere;
  for (int b = 0; b < orders[1]; b++)
    for (int a = 0; a < orders[0]; a++, I->count++) {
      I->u[0][I->count] = I->way * (radius * cosine[1][b] * cosine[0][a] - I->from[0]);
      I->u[1][I->count] = I->way * (radius * cosine[1][b] * sine[0][a] - I->from[1]);
      I->u[2][I->count] = I->way * (radius * sine[1][b] - I->from[2]);
      I->weights[I->count] = mass * I->gauss->weight[orders[0]][a] * I->gauss->weight[orders[1]][b];
    }
}

/* A cell in the kernel's coordinates: its half-lengths, and bounds on its distances from the singular point.
 */
typedef struct {
  double halves[AXES], near, far;
} outline;

static outline linear_outline(const integral *I, const cell *box) {
  outline shape = {0};
  for (size_t k = 0; k < I->axes; k++) shape.halves[k] = I->lengths[k] * box->along[k].half;
  for (size_t c = 0; c < I->coordinates; c++) {
    double middle = 0, half = 0;
    for (size_t k = 0; k < I->axes; k++) {
      middle += I->rates[k][c] * (I->gap[k] + box->along[k].middle);
      half += fabs(I->rates[k][c]) * box->along[k].half;
    }
    const double near = greater(fabs(middle) - half, 0), far = fabs(middle) + half;
    shape.near += near * near;
    shape.far += far * far;
  }
  shape.near = sqrt(shape.near);
  shape.far = sqrt(shape.far);
  return shape;
}

static outline spherical_outline(const integral *I, const cell *box) {
  const double latitude = I->origin[1] + I->gap[1] + box->along[1].middle, arc = RADIAN * I->terrain->sphere;
  const double widest = cos(RADIAN * greater(fabs(latitude) - box->along[1].half, 0));
  outline shape = {{arc * widest * box->along[0].half, arc * box->along[1].half}, 0, 0};
  double point[3], squares = 0;
  in_space(I->terrain->sphere, I->origin[0] + I->gap[0] + box->along[0].middle, latitude, point);
  for (size_t c = 0; c < 3; c++) squares += (point[c] - I->from[c]) * (point[c] - I->from[c]);
  const double radius = sqrt(shape.halves[0] * shape.halves[0] + shape.halves[1] * shape.halves[1]);
  shape.near = greater(sqrt(squares) - radius, 0);
  shape.far = sqrt(squares) + radius;
  return shape;
}

static outline outline_of(const integral *I, const cell *box) {
  return I->terrain->sphere > 0 ? spherical_outline(I, box) : linear_outline(I, box);
}

/* The nodes along one axis that bring an error of `excess` times the allowed one down to it; above `most` if
 * none do. */
static int order_for(const integral *I, const outline *shape, const span *s, size_t k, double excess,
                     int most) {
  const double half = shape->halves[k];
  if (!(half > 0)) return 1;
  const double x = (isinf(I->terrain->smooth) ? greater(shape->near, I->width) : shape->near) / half;
  double rho = greater(x + sqrt(1 + x * x), LEAST_RHO);
  if (isfinite(I->terrain->reach)) rho = lesser(rho, WIDTH_RHO * I->width / half);
  if (I->terrain->sphere > 0) rho = lesser(rho, WIDTH_RHO / (RADIAN * s->half));
  if (rho < LEAST_RHO) return most + 1;
  const double gain = 1 / (rho * rho);
  int order = 1;
  for (excess *= gain * (1 + fabs(s->tilt) * rho); excess > 1 && order <= most; order++) excess *= gain;
  return order;
}

/* The size of what is not polynomial in a cell, as a multiple of the error that is allowed. */
static double excess_in(const integral *I, const cell *box, const outline *shape) {
  double excess = 1 / I->error;
  for (size_t k = 0; k < I->axes; k++) excess *= box->along[k].mass;
  if (isfinite(I->terrain->smooth) && shape->far < I->size)
    for (int power = I->pairs->partial.total; power <= (int)I->terrain->smooth; power++)
      excess *= shape->far / I->size;
  if (isfinite(I->terrain->reach) && shape->near > 2 * I->width) excess *= exp(2 - shape->near / I->width);
  return excess;
}

/* The part of a span from x = from to x = to. */
static span part_of(span s, double from, double to) {
  const double middle = (from + to) / 2, half = (to - from) / 2, level = 1 + s.tilt * middle;
  return (span){s.middle + s.half * middle, s.half * half, s.mass * half * level, s.tilt * half / level};
}

static void add_cell(integral *I, cell box, int depth) { // NOLINT(misc-no-recursion)
  const outline shape = outline_of(I, &box);
  if (shape.near >= I->terrain->reach || bt_interrupted) return;
  const double excess = excess_in(I, &box, &shape);
  const bool on_edge = I->terrain->compact && shape.far > I->terrain->reach;
  const int most = ORDERS[I->axes];
  int orders[AXES] = {0};
  size_t cut = AXES, nodes = 1;
  for (size_t k = 0; k < I->axes; k++) {
    orders[k] = order_for(I, &shape, box.along + k, k, excess, most);
    if (on_edge && shape.halves[k] > 0 && orders[k] <= most)
      orders[k] = most + (2 * shape.halves[k] > EDGE_SHARES[I->axes] * I->terrain->reach);
    if (orders[k] > most && (cut == AXES || shape.halves[k] > shape.halves[cut])) cut = k;
    if (orders[k] > most) orders[k] = most;
    nodes *= (size_t)orders[k];
  }
  if (cut < AXES && depth < DEEPEST) {
    const span whole = box.along[cut];
    double at = -(I->gap[cut] + whole.middle) / whole.half; /* the singular point, if that is well inside */
    if (!(fabs(at) < 0.9)) at = 0;
    box.along[cut] = part_of(whole, -1, at);
    add_cell(I, box, depth + 1);
    box.along[cut] = part_of(whole, at, 1);
    add_cell(I, box, depth + 1);
    return;
  }
  if (I->count + nodes > ROOM) flush(I);
  if (I->terrain->sphere > 0)
    add_spherical_nodes(I, &box, orders);
  else
    add_linear_nodes(I, &box, orders);
}

/* Takes a whole box, for the size of the kernel's values in it. */
static void measure(integral *I, const cell *whole) {
  I->size = outline_of(I, whole).far;
  if (isfinite(I->terrain->reach)) I->size = lesser(I->size, I->width);
}

/* The density of the difference between two uniform variables with these half-widths. */
static size_t trapezoid(double a, double b, span *spans) {
  const double wide = greater(a, b), narrow = lesser(a, b);
  size_t count = 0;
  if (wide > narrow || wide == 0)
    spans[count++] = (span){0, wide - narrow, wide > 0 ? 1 - narrow / wide : 1, 0};
  if (narrow == 0) return count;
  spans[count++] = (span){-wide, narrow, narrow / wide / 2, 1};
  spans[count++] = (span){wide, narrow, narrow / wide / 2, -1};
  return count;
}

static double half_of(const bt_side *side, size_t i, size_t k) {
  return side->halves ? bt_column(side->halves, k)[i] : 0;
}

static void add_linear(integral *I, size_t i, size_t j) {
  const bt_side *first = &I->pairs->first, *second = &I->pairs->second;
  span spans[AXES][3] = {0};
  size_t counts[AXES] = {1, 1, 1, 1}, cells = 1;
  cell box = {0};
  for (size_t k = 0; k < I->axes; k++) {
    I->gap[k] = bt_column(first->sites, k)[i] - bt_column(second->sites, k)[j];
    box.along[k].half = half_of(first, i, k) + half_of(second, j, k);
    counts[k] = trapezoid(half_of(first, i, k), half_of(second, j, k), spans[k]);
    cells *= counts[k];
  }
  measure(I, &box);
  for (size_t number = 0; number < cells; number++) {
    for (size_t k = 0, rest = number; k < I->axes; rest /= counts[k++])
      box.along[k] = spans[k][rest % counts[k]];
    add_cell(I, box, 0);
  }
}

static void look_from(integral *I, const double *point, const double *middle) {
  I->origin[0] = point[0];
  I->origin[1] = point[1];
  I->gap[0] = remainder(middle[0] - point[0], 360);
  I->gap[1] = middle[1] - point[1];
  in_space(I->terrain->sphere, point[0], point[1], I->from);
}

static void add_spherical(integral *I, size_t i, size_t j) {
  const bt_side *sides[2] = {&I->pairs->first, &I->pairs->second};
  const size_t rows[2] = {i, j};
  double sites[2][2];
  cell boxes[2] = {0};
  for (size_t side = 0; side < 2; side++)
    for (size_t k = 0; k < 2; k++) {
      sites[side][k] = bt_column(sides[side]->sites, k)[rows[side]];
      boxes[side].along[k] = (span){0, half_of(sides[side], rows[side], k), 1, 0};
    }
  const size_t inner =
      boxes[1].along[0].half + boxes[1].along[1].half > boxes[0].along[0].half + boxes[0].along[1].half;
  const size_t outer = 1 - inner;
  I->way = inner == 0 ? 1 : -1;
  look_from(I, sites[outer], sites[inner]);
  measure(I, boxes + inner);
  const outline seen = outline_of(I, boxes + inner);
  look_from(I, sites[outer], sites[outer]);
  outline own = outline_of(I, boxes + outer);
  own.near = greater(seen.near - own.far, 0);
  if (own.near >= I->terrain->reach) return;
  double longest = OUTER_RADII * I->terrain->sphere;
  if (isfinite(I->terrain->reach)) longest = lesser(longest, OUTER_WIDTHS * I->width);
  int cells[2], orders[2];
  for (size_t k = 0; k < 2; k++) {
    cells[k] = (int)greater(lesser(ceil(2 * own.halves[k] / longest), OUTER_CELLS), 1);
    own.halves[k] /= cells[k];
    const span one = part_of(boxes[outer].along[k], 0, 2.0 / cells[k]);
    orders[k] = order_for(I, &own, &one, k, 1 / OUTER_ERROR, ORDERS[2] - 1);
  }
  for (int node = 0; node < cells[0] * orders[0] * cells[1] * orders[1]; node++) {
    const int places[2] = {node % (cells[0] * orders[0]), node / (cells[0] * orders[0])};
    double point[2];
    cell box = boxes[inner];
    for (size_t k = 0; k < 2; k++) {
      const int which = places[k] / orders[k], a = places[k] % orders[k];
      const double x = (2 * which + 1 + I->gauss->node[orders[k]][a]) / cells[k] - 1;
      point[k] = sites[outer][k] + boxes[outer].along[k].half * x;
      box.along[k].mass = I->gauss->weight[orders[k]][a] / cells[k];
    }
    look_from(I, point, sites[inner]);
    add_cell(I, box, 0);
  }
}

static bool is_finite(const bt_side *side, size_t i) {
  for (size_t k = 0; k < side->sites->cols; k++)
    if (!isfinite(bt_column(side->sites, k)[i] + half_of(side, i, k))) return false;
  return true;
}

static double mean(integral *I, size_t i, size_t j) {
  if (!is_finite(&I->pairs->first, i) || !is_finite(&I->pairs->second, j)) return NAN;
  I->total = 0;
  if (I->terrain->sphere > 0)
    add_spherical(I, i, j);
  else
    add_linear(I, i, j);
  flush(I);
  return I->total;
}

static void prepare(integral *I, const bt_pairs *pairs, const bt_terrain *terrain, const rules *gauss) {
  I->pairs = pairs;
  I->terrain = terrain;
  I->gauss = gauss;
  I->axes = pairs->first.sites->cols;
  I->coordinates = pairs->first.points->cols;
  I->width = 1 / sqrt(pairs->kernel.rate);
  I->error = (isinf(terrain->smooth) ? SMOOTH_ERRORS : ROUGH_ERRORS)[I->axes];
  I->count = 0;
  for (size_t k = 0; terrain->rates && k < I->axes; k++) {
    I->lengths[k] = 0;
    for (size_t c = 0; c < I->coordinates; c++) {
      I->rates[k][c] = bt_column(terrain->rates, c)[k];
      I->lengths[k] = hypot(I->lengths[k], I->rates[k][c]);
    }
  }
}

bt_status bt_add_means(const bt_pairs *pairs, const bt_terrain *terrain) {
  const size_t m = pairs->first.sites->rows, n = pairs->second.sites->rows;
  rules gauss;
  make_rules(&gauss);
#pragma omp parallel if (m * n > THREADED_PAIRS)
  {
    integral I;
    prepare(&I, pairs, terrain, &gauss);
#pragma omp for collapse(2) schedule(dynamic, 64)
    for (size_t j = 0; j < n; j++)
      for (size_t i = 0; i < m; i++)
        if (bt_pair_wanted(pairs, i, j) && !bt_interrupted) bt_add_pair(pairs, i, j, mean(&I, i, j));
  }
  return bt_poll();
}
