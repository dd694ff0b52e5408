/* What the columns of a table need beyond arrays: the mark of dates, lists of text, and names in any case. */
#include <locale.h>
#include <math.h>
#include <wctype.h>

#include "data/bind.h"
#include "data/date.h"

/* Its address is the registry's key for the weak set of the arrays that hold dates. */
static const char dates_key;

bool bt_data_is_dates(lua_State *L, int index) {
  index = lua_absindex(L, index);
  lua_rawgetp(L, LUA_REGISTRYINDEX, &dates_key);
  lua_pushvalue(L, index);
  bool is_dates = lua_rawget(L, -2) != LUA_TNIL;
  lua_pop(L, 2);
  return is_dates;
}

void bt_data_mark_dates(lua_State *L) {
  lua_rawgetp(L, LUA_REGISTRYINDEX, &dates_key);
  lua_pushvalue(L, -2);
  lua_pushboolean(L, true);
  lua_rawset(L, -3);
  lua_pop(L, 1);
}

int bt_data_return_part(lua_State *L) {
  if (bt_data_is_dates(L, 1)) bt_data_mark_dates(L);
  return 1;
}

static int l_is_dates(lua_State *L) {
  lua_settop(L, 1);
  lua_pushboolean(L, bt_data_is_dates(L, 1));
  return 1;
}

/* mark_dates(v) -> v, which from now on is written and shown as dates */
static int l_mark_dates(lua_State *L) {
  bt_check_array(L, 1);
  lua_settop(L, 1);
  bt_data_mark_dates(L);
  return 1;
}

/* format_date(seconds) -> ISO 8601, or nothing if they are no date */
static int l_format_date(lua_State *L) {
  char text[BT_DECIMAL_TEXT];
  const char *end = bt_date_write(luaL_checknumber(L, 1), false, text);
  if (end) lua_pushlstring(L, text, (size_t)(end - text));
  return end != NULL;
}

static bool holds_text(lua_State *L, lua_Integer count) {
  bool found = false;
  for (lua_Integer i = 1; i <= count && !found; i++) {
    int type = lua_rawgeti(L, 1, i);
    found = type == LUA_TSTRING || type == LUA_TBOOLEAN;
    lua_pop(L, 1);
  }
  return found;
}

/* texts(list) -> a copy with each number and boolean spelt out; nothing if it holds no string or boolean */
static int l_texts(lua_State *L) {
  lua_Integer count = lua_istable(L, 1) ? (lua_Integer)lua_rawlen(L, 1) : 0;
  if (!holds_text(L, count)) return 0;
  lua_newtable(L);
  for (lua_Integer i = 1; i <= count; i++) {
    char text[BT_DECIMAL_TEXT];
    int type = lua_rawgeti(L, 1, i);
    if (type == LUA_TNUMBER)
      lua_pushlstring(L, text, (size_t)(bt_decimal_write(lua_tonumber(L, -1), text) - text));
    else if (type == LUA_TSTRING || type == LUA_TBOOLEAN)
      luaL_tolstring(L, -1, NULL);
    else
      bt_error(L, "a column holds numbers or text, but row %lld is a %s", i, luaL_typename(L, -1));
    lua_rawseti(L, -3, i);
    lua_pop(L, 1);
  }
  return 1;
}

/* blank_out(v, value): makes the elements that equal the value missing. */
static int l_blank_out(lua_State *L) {
  bt_array *a = bt_check_array(L, 1);
  double value = luaL_checknumber(L, 2);
  for (size_t i = 0; i < bt_count(a); i++) a->data[i] = a->data[i] == value ? NAN : a->data[i];
  return 0;
}

/* sum_present(v) -> the sum and the number of the elements that are not missing */
static int l_sum_present(lua_State *L) {
  const bt_array *a = bt_check_array(L, 1);
  double sum = 0;
  lua_Integer present = 0;
  for (size_t i = 0; i < bt_count(a); i++)
    if (!isnan(a->data[i])) {
      sum += a->data[i];
      present++;
    }
  lua_pushnumber(L, sum);
  lua_pushinteger(L, present);
  return 2;
}

/* lower(code point) -> that of its small letter */
static int l_lower(lua_State *L) {
  static locale_t unicode;
  if (!unicode) unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
  wint_t code = (wint_t)luaL_checkinteger(L, 1);
  lua_pushinteger(L, unicode ? towlower_l(code, unicode) : code);
  return 1;
}

void bt_data_add_columns(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"is_dates", l_is_dates},
      {"mark_dates", l_mark_dates},
      {"format_date", l_format_date},
      {"texts", l_texts},
      {"lower", l_lower},
      {"blank_out", l_blank_out},
      {"sum_present", l_sum_present},
      {NULL, NULL},
  };
  bt_data_register(L, BT_DATA_MODULE, functions);
  lua_newtable(L);
  lua_newtable(L);
  lua_pushliteral(L, "k");
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
  lua_rawsetp(L, LUA_REGISTRYINDEX, &dates_key);
}
