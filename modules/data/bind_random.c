/* data.random and the methods of a generator. */
#include <math.h>

#include "data/bind.h"
#include "data/random.h"

#define RANDOM_TYPE "batten.random"

static uint64_t check_seed(lua_State *L, int index, const char *what) {
  int is_whole = 0;
  lua_Integer seed = lua_tointegerx(L, index, &is_whole);
  if (!is_whole || lua_type(L, index) != LUA_TNUMBER)
    bt_error(L, "data.random: the %s must be a whole number, not %s", what, luaL_tolstring(L, index, NULL));
  return (uint64_t)seed;
}

/* random(seed [, stream]) -> a generator */
static int l_random(lua_State *L) {
  lua_settop(L, 2);
  uint64_t seed = check_seed(L, 1, "seed"), stream = lua_isnil(L, 2) ? 0 : check_seed(L, 2, "stream");
  *(bt_random *)bt_push_block(L, 1, sizeof(bt_random)) = bt_random_start(seed, stream);
  luaL_setmetatable(L, RANDOM_TYPE);
  return 1;
}

static bt_random *check_generator(lua_State *L, const char *who) {
  bt_random *rng = luaL_testudata(L, 1, RANDOM_TYPE);
  if (!rng) bt_error(L, "%s is a method: call it with a colon, as in rng:%s(10)", who, who);
  return rng;
}

static int push_draws(lua_State *L, const char *who, void (*fill)(bt_random *, size_t, double *)) {
  bt_random *rng = check_generator(L, who);
  if (lua_gettop(L) == 1) {
    double value;
    fill(rng, 1, &value);
    lua_pushnumber(L, value);
    return 1;
  }
  bt_array *out = bt_data_push_sized(L, 2, who);
  fill(rng, bt_count(out), out->data);
  return 1;
}

static int l_uniform(lua_State *L) { return push_draws(L, "uniform", bt_random_uniform); }

static int l_normal(lua_State *L) { return push_draws(L, "normal", bt_random_normal); }

static int l_permutation(lua_State *L) {
  bt_random *rng = check_generator(L, "permutation");
  bt_array *out = bt_push_vector(L, bt_check_size(L, 2, "permutation: the size"));
  bt_random_permutation(rng, out->rows, out->data);
  return 1;
}

static int l_integers(lua_State *L) {
  bt_random *rng = check_generator(L, "integers");
  size_t n = bt_check_size(L, 2, "integers: the count"), most = bt_check_size(L, 3, "integers: the largest");
  if (most < 1 || most > (size_t)1 << 53)
    bt_error(L, "integers: the largest must be from 1 to 2^53, not %zu", most);
  bt_random_integers(rng, most, n, bt_push_vector(L, n)->data);
  return 1;
}

static int l_latin(lua_State *L) {
  bt_random *rng = check_generator(L, "latin");
  bt_check_size(L, 3, "latin: the number of coordinates");
  bt_array *out = bt_data_push_sized(L, 2, "latin");
  for (size_t j = 0; j < out->cols; j++) bt_random_strata(rng, out->rows, bt_column(out, j));
  return 1;
}

static int l_poisson(lua_State *L) {
  bt_random *rng = check_generator(L, "poisson");
  bool is_single = lua_type(L, 2) == LUA_TNUMBER;
  double mean = lua_tonumber(L, 2);
  const bt_array *means = is_single ? &(bt_array){1, 1, false, &mean} : bt_check_array(L, 2);
  for (size_t i = 0; i < bt_count(means); i++)
    if (means->data[i] < 0 || means->data[i] > BT_LARGEST_POISSON_MEAN)
      bt_error(L, "poisson: a mean must lie from 0 to %g, not %g", BT_LARGEST_POISSON_MEAN, means->data[i]);
  double *out = bt_push_like(L, means)->data;
  for (size_t i = 0; i < bt_count(means); i++)
    out[i] = isnan(means->data[i]) ? NAN : bt_random_poisson(rng, means->data[i]);
  if (is_single) lua_pushnumber(L, out[0]);
  return 1;
}

static int l_tostring(lua_State *L) {
  lua_pushliteral(L, "a generator of random numbers");
  return 1;
}

void bt_data_add_random(lua_State *L) {
  static const luaL_Reg methods[] = {
      {"uniform", l_uniform},
      {"normal", l_normal},
      {"permutation", l_permutation},
      {"integers", l_integers},
      {"latin", l_latin},
      {"poisson", l_poisson},
      {NULL, NULL},
  };
  luaL_newmetatable(L, RANDOM_TYPE);
  luaL_newlib(L, methods);
  lua_setfield(L, -2, "__index");
  lua_pushcfunction(L, l_tostring);
  lua_setfield(L, -2, "__tostring");
  lua_pop(L, 1);
  lua_pushcfunction(L, l_random);
  lua_setfield(L, BT_DATA_MODULE, "random");
}
