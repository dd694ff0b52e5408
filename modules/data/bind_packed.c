/* gzip files and workbooks. A fault of the file comes back as nil and words that follow its name. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "data/bind.h"
#include "data/gzip.h"
#include "data/sheet.h"
#include "data/xml.h"

static int push_fault(lua_State *L, const char *fault) {
  bt_check_status(L, bt_poll());
  lua_pushnil(L);
  lua_pushstring(L, fault);
  return 2;
}

static int close_stream(lua_State *L) {
  FILE *file = ((luaL_Stream *)lua_touserdata(L, 1))->f;
  return luaL_fileresult(L, !file || fclose(file) == 0, NULL);
}

/* Pushes a Lua file that will own the stream put into it. */
static FILE **push_stream(lua_State *L) {
  luaL_Stream *stream = bt_push_block(L, 1, sizeof *stream);
  *stream = (luaL_Stream){NULL, close_stream};
  luaL_setmetatable(L, LUA_FILEHANDLE);
  return &stream->f;
}

static size_t most_unpacked(void) { return (size_t)fmin((double)BT_MOST_UNPACKED, bt_memory_limit() / 4); }

/* unpack(file) -> a file of its contents */
static int l_unpack(lua_State *L) {
  FILE *packed = bt_data_check_file(L, 1), **unpacked = push_stream(L);
  int error = bt_gzip_unpack(packed, most_unpacked(), unpacked);
  if (!error) return 1;
  if (*unpacked) (void)fclose(*unpacked);
  *unpacked = NULL;
  char fault[128];
  if (error == EFBIG)
    (void)snprintf(fault, sizeof fault, "unpacks to more than %.3g GiB, which is the limit; unpack it first",
                   (double)most_unpacked() / (1 << 30));
  else
    (void)snprintf(fault, sizeof fault, "cannot be read: %s", strerror(error));
  if (error == ENODATA) return push_fault(L, "is cut short");
  return push_fault(L, error == EBADMSG ? "is damaged: it cannot be unpacked" : fault);
}

/* create_packed(path) -> a file that packs what is written to it, as io.open would give */
static int l_create_packed(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  FILE **stream = push_stream(L);
  *stream = bt_gzip_create(path);
  return *stream ? 1 : luaL_fileresult(L, 0, NULL);
}

/* list_elements(file, part, parent, name, attribute, ...) -> the values, each ended by a NUL; none if there
 * is no such part */
static int l_list_elements(lua_State *L) {
  FILE *file = bt_data_check_file(L, 1);
  const char *part = luaL_checkstring(L, 2), *parent = luaL_checkstring(L, 3), *name = luaL_checkstring(L, 4);
  int count = lua_gettop(L) - 4;
  const char **wanted = bt_push_block(L, (size_t)count + 1, sizeof *wanted);
  for (int k = 0; k < count; k++) wanted[k] = luaL_checkstring(L, 5 + k);
  wanted[count] = NULL;
  bt_text *values = bt_data_push_text(L);
  const char *fault = bt_xml_list(file, part, parent, name, wanted, values);
  if (fault && fault != bt_xml_absent) return push_fault(L, fault);
  lua_pushlstring(L, values->bytes, values->size);
  return 1;
}

/* read_sheet(file, part, strings_part, styles, from_1904, decimal, most) -> a text, its width, and how many
 * formulas have no value */
static int l_read_sheet(lua_State *L) {
  FILE *file = bt_data_check_file(L, 1);
  bt_sheet sheet = {
      .part = luaL_checkstring(L, 2),
      .strings_part = lua_tostring(L, 3),
      .styles = luaL_checkstring(L, 4),
      .from_1904 = lua_toboolean(L, 5),
      .decimal = *luaL_checkstring(L, 6),
      .most = (size_t)fmin(luaL_checknumber(L, 7), (double)most_unpacked()),
  };
  bt_sheet_outcome outcome;
  bt_text *text = bt_data_push_text(L);
  const char *fault = bt_sheet_read(file, &sheet, text, &outcome);
  if (fault) return push_fault(L, fault);
  lua_pushinteger(L, (lua_Integer)outcome.width);
  lua_pushinteger(L, (lua_Integer)outcome.uncomputed);
  return 3;
}

void bt_data_add_packed(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"unpack", l_unpack},
      {"create_packed", l_create_packed},
      {"list_elements", l_list_elements},
      {"read_sheet", l_read_sheet},
      {NULL, NULL},
  };
  bt_data_register(L, BT_DATA_MODULE, functions);
}
