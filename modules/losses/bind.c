/* losses.box and losses.cones. The first argument is the atom, a Lua table that holds its description and
 * state. */
#include "linalg/binding.h"
#include "losses/atoms.h"

static const bt_array *field(lua_State *L, const char *name, size_t rows, size_t cols) {
  lua_getfield(L, 1, name);
  const bt_array *a = bt_test_array(L, -1);
  BT_NEED(L, a && (rows == SIZE_MAX || a->rows == rows) && a->cols == cols);
  lua_pop(L, 1); /* the atom keeps it alive */
  return a;
}

static double number(lua_State *L, const char *name) {
  lua_getfield(L, 1, name);
  double value = lua_tonumber(L, -1);
  lua_pop(L, 1);
  return value;
}

static double *vector(lua_State *L, int index, size_t n) {
  const bt_array *v = bt_check_array(L, index);
  BT_NEED(L, bt_count(v) == n);
  return v->data;
}

static int push_number(lua_State *L, double value) {
  lua_pushnumber(L, value);
  return 1;
}

static int push_balance(lua_State *L, bt_balance balance) {
  return push_number(L, balance.value) + push_number(L, balance.gap) + push_number(L, balance.violation);
}

static bt_box check_box(lua_State *L) {
  const bt_array *scale = field(L, "scale", SIZE_MAX, 1);
  return (bt_box){scale->rows,        number(L, "low"),   number(L, "high"),    number(L, "q"),
                  number(L, "shift"), number(L, "power"), number(L, "barrier"), scale->data};
}

static bt_box_state box_state(lua_State *L, size_t n) {
  double *y = field(L, "y", n, 1)->data, *c = field(L, "state", n, BT_BOX_COLUMNS - 1)->data;
  return (bt_box_state){y,         c,         c + n,     c + 2 * n, c + 3 * n, c + 4 * n,
                        c + 5 * n, c + 6 * n, c + 7 * n, c + 8 * n, c + 9 * n, c + 10 * n};
}

#define BOX                                                                                                  \
  const bt_box box = check_box(L);                                                                           \
  const bt_box_state at = box_state(L, box.n)

/* start(atom, r, rho, mu): gives the atom its y and its state. */
static int l_box_start(lua_State *L) {
  size_t n = check_box(L).n;
  bt_push_zeros(L, n, 1, false);
  lua_setfield(L, 1, "y");
  bt_push_zeros(L, n, BT_BOX_COLUMNS - 1, true);
  lua_setfield(L, 1, "state");
  BOX;
  BT_SIMD(bt_boxes)->start(&box, &at, vector(L, 2, n), vector(L, 3, n), luaL_checknumber(L, 4));
  return 0;
}

/* weights(atom) -> W */
static int l_box_weights(lua_State *L) {
  BOX;
  BT_SIMD(bt_boxes)->weights(&box, &at, bt_push_vector(L, box.n)->data);
  return 1;
}

/* side(atom, r, target, corrected) -> e */
static int l_box_side(lua_State *L) {
  BOX;
  const double *r = vector(L, 2, box.n), target = luaL_checknumber(L, 3);
  bool corrected = lua_toboolean(L, 4);
  BT_SIMD(bt_boxes)->side(&box, &at, r, target, corrected, bt_push_vector(L, box.n)->data);
  return 1;
}

/* recenter(atom, alpha, target, e): e is updated */
static int l_box_recenter(lua_State *L) {
  BOX;
  BT_SIMD(bt_boxes)->recenter(&box, &at, luaL_checknumber(L, 2), luaL_checknumber(L, 3), vector(L, 4, box.n));
  return 0;
}

/* aim(atom, r, dr, dy) -> the longest step */
static int l_box_aim(lua_State *L) {
  BOX;
  return push_number(L, BT_SIMD(bt_boxes)->aim(&box, &at, vector(L, 4, box.n)));
}

/* products(atom, alpha) -> their sum */
static int l_box_products(lua_State *L) {
  BOX;
  return push_number(L, BT_SIMD(bt_boxes)->products(&box, &at, luaL_checknumber(L, 2)));
}

/* move(atom, alpha) */
static int l_box_move(lua_State *L) {
  BOX;
  BT_SIMD(bt_boxes)->move(&box, &at, luaL_checknumber(L, 2));
  return 0;
}

/* certify(atom, r, y) -> value, gap, violation. y is clipped in place. */
static int l_box_certify(lua_State *L) {
  const bt_box box = check_box(L);
  return push_balance(L, BT_SIMD(bt_boxes)->certify(&box, vector(L, 2, box.n), vector(L, 3, box.n)));
}

/* derivatives(atom, r [, damping]) -> y, and W if there is a damping */
static int l_box_derivatives(lua_State *L) {
  const bt_box box = check_box(L);
  const double *r = vector(L, 2, box.n), damping = luaL_optnumber(L, 3, 0);
  double *y = bt_push_vector(L, box.n)->data, *W = damping > 0 ? bt_push_vector(L, box.n)->data : NULL;
  BT_SIMD(bt_boxes)->derivatives(&box, r, damping, y, W);
  return W ? 2 : 1;
}

/* along(atom, r, dr, alpha) -> slope, curvature */
static int l_box_along(lua_State *L) {
  const bt_box box = check_box(L);
  bt_bend bend =
      BT_SIMD(bt_boxes)->along(&box, vector(L, 2, box.n), vector(L, 3, box.n), luaL_checknumber(L, 4));
  return push_number(L, bend.slope) + push_number(L, bend.curvature);
}

/* pattern(atom, r, W, W before) -> held, curved, y */
static int l_box_pattern(lua_State *L) {
  BOX;
  const double *r = vector(L, 2, box.n), *W = vector(L, 3, box.n), *before = vector(L, 4, box.n);
  double *held = bt_push_vector(L, box.n)->data, *curved = bt_push_vector(L, box.n)->data;
  BT_SIMD(bt_boxes)->pattern(&box, &at, r, W, before, held, curved, bt_push_vector(L, box.n)->data);
  return 3;
}

static bt_cones check_cones(lua_State *L, size_t *rows) {
  const bt_array *starts = field(L, "starts", SIZE_MAX, 1);
  BT_NEED(L, starts->rows > 0);
  *rows = (size_t)starts->data[starts->rows - 1];
  return (bt_cones){starts->rows - 1, starts->data, number(L, "bound")};
}

static bt_cone_state cone_state(lua_State *L, size_t n, size_t count) {
  double *y = field(L, "y", n, 1)->data, *w = field(L, "w", n, 1)->data;
  double *r = field(L, "by_row", n, BT_CONE_ROW_COLUMNS - 2)->data,
         *c = field(L, "by_cone", count, BT_CONE_COLUMNS)->data;
  return (bt_cone_state){
      y, r, w, r + n, r + 2 * n, r + 3 * n, c, c + count, c + 2 * count, c + 3 * count, c + 4 * count};
}

#define CONES                                                                                                \
  size_t n = 0;                                                                                              \
  const bt_cones cones = check_cones(L, &n);                                                                 \
  const bt_cone_state at = cone_state(L, n, cones.count)

/* start(atom, r, rho, mu): gives the atom its y, its w and its state. */
static int l_cones_start(lua_State *L) {
  size_t rows = 0, count = check_cones(L, &rows).count;
  const char *const names[] = {"y", "w", "by_row", "by_cone"};
  const size_t widths[] = {1, 1, BT_CONE_ROW_COLUMNS - 2, BT_CONE_COLUMNS};
  for (int i = 0; i < 4; i++) {
    bt_push_zeros(L, i < 3 ? rows : count, widths[i], i > 1);
    lua_setfield(L, 1, names[i]);
  }
  CONES;
  bt_cones_start(&cones, &at, vector(L, 2, n), luaL_checknumber(L, 4));
  return 0;
}

/* scaling(atom) -> eta2, w0, t: a value per cone. The atom's w is updated. */
static int l_cones_scaling(lua_State *L) {
  CONES;
  bt_cones_scaling(&cones, &at);
  double *const results[] = {at.eta2, at.w0, at.t};
  for (int i = 0; i < 3; i++) bt_push_copy(L, &(bt_array){cones.count, 1, false, results[i]});
  return 3;
}

static int l_cones_side(lua_State *L) {
  CONES;
  const double *r = vector(L, 2, n), target = luaL_checknumber(L, 3);
  bool corrected = lua_toboolean(L, 4);
  bt_cones_side(&cones, &at, r, target, corrected, bt_push_vector(L, n)->data);
  return 1;
}

static int l_cones_aim(lua_State *L) {
  CONES;
  return push_number(L, bt_cones_aim(&cones, &at, vector(L, 2, n), vector(L, 3, n), vector(L, 4, n)));
}

static int l_cones_products(lua_State *L) {
  CONES;
  return push_number(L, bt_cones_products(&cones, &at, luaL_checknumber(L, 2)));
}

static int l_cones_move(lua_State *L) {
  CONES;
  bt_cones_move(&cones, &at, luaL_checknumber(L, 2));
  return 0;
}

static int l_cones_certify(lua_State *L) {
  size_t n = 0;
  const bt_cones cones = check_cones(L, &n);
  return push_balance(L, bt_cones_certify(&cones, vector(L, 2, n), vector(L, 3, n)));
}

int bt_open_box(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"start", l_box_start},     {"weights", l_box_weights},   {"side", l_box_side},
      {"aim", l_box_aim},         {"products", l_box_products}, {"move", l_box_move},
      {"certify", l_box_certify}, {"pattern", l_box_pattern},   {"derivatives", l_box_derivatives},
      {"along", l_box_along},     {"recenter", l_box_recenter}, {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}

int bt_open_cones(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"start", l_cones_start},       {"scaling", l_cones_scaling},
      {"side", l_cones_side},         {"aim", l_cones_aim},
      {"products", l_cones_products}, {"move", l_cones_move},
      {"certify", l_cones_certify},   {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
