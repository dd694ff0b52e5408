/* losses.special: the special functions of the likelihoods. */
#include <math.h>

#include "linalg/binding.h"

/* log_gamma(v) -> the logarithm of the gamma function of each element */
static int l_log_gamma(lua_State *L) {
  const bt_array *v = bt_check_array(L, 1);
  double *out = bt_push_vector(L, bt_count(v))->data;
  int sign = 0;
  for (size_t i = 0; i < bt_count(v); i++) out[i] = lgamma_r(v->data[i], &sign);
  return 1;
}

int bt_open_special(lua_State *L) {
  static const luaL_Reg functions[] = {{"log_gamma", l_log_gamma}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
