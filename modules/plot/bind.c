/* plot.native: the loops over a plot's data, and starting gnuplot. */
#include <errno.h>
#include <stdlib.h>

#include "base/binding.h"
#include "base/environment.h"
#include "plot/process.h"
#include "plot/raster.h"

/* The first two arguments, as coordinates of one length. */
static size_t check_points(lua_State *L, const double **x, const double **y) {
  const bt_array *across = bt_check_array(L, 1), *up = bt_check_array(L, 2);
  luaL_argcheck(L, bt_count(across) == bt_count(up), 2, "must be as long as x");
  *x = across->data;
  *y = up->data;
  return bt_count(across);
}

/* counts(x, y, across, up [, joined]) -> a matrix of across by up: the points, or segments, in each cell */
static int l_counts(lua_State *L) {
  const double *x, *y;
  size_t n = check_points(L, &x, &y), across = bt_check_size(L, 3, "across"), up = bt_check_size(L, 4, "up");
  bool joined = lua_toboolean(L, 5);
  luaL_argcheck(L, across > 0 && up > 0, 3, "no cells");
  bt_array *counts = bt_push_zeros(L, across, up, true);
  if (joined)
    bt_check_status(L, bt_raster_line(x, y, n, counts));
  else
    bt_raster_points(x, y, n, counts);
  return 1;
}

/* outline(x, y, strips) -> the indices of the points that shape the line */
static int l_outline(lua_State *L) {
  const double *x, *y;
  size_t n = check_points(L, &x, &y), strips = bt_check_size(L, 3, "strips");
  double *kept = bt_push_block(L, n, sizeof *kept);
  bt_push_copy(L, &(bt_array){bt_raster_outline(x, y, n, strips, kept), 1, false, kept});
  return 1;
}

static int check_descriptor(lua_State *L, int index) {
  luaL_Stream *stream = luaL_checkudata(L, index, LUA_FILEHANDLE);
  luaL_argcheck(L, stream->closef, index, "the file is closed");
  return fileno(stream->f);
}

static int l_free_result(lua_State *L) {
  free(((bt_process_result *)lua_touserdata(L, 1))->output);
  return 0;
}

static bt_process_result *push_result(lua_State *L) {
  bt_process_result *result = bt_push_block(L, 1, sizeof *result);
  *result = (bt_process_result){0};
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, l_free_result);
  lua_setfield(L, -2, "__close");
  lua_setmetatable(L, -2);
  lua_toclose(L, -1);
  return result;
}

/* run(program, argument, changes to the environment, input, errors, data) -> its output and, unless that is
 * lost, its exit status; or nil, a message and whether the program is missing. The files are open ones of
 * Lua's. */
static int l_run(lua_State *L) {
  char *arguments[] = {(char *)luaL_checkstring(L, 1), (char *)luaL_checkstring(L, 2), NULL};
  bt_process process = {arguments, NULL, check_descriptor(L, 4), check_descriptor(L, 5),
                        check_descriptor(L, 6)};
  process.environment = bt_push_environment(L, 3);
  bt_process_result *result = push_result(L);
  int error = bt_process_run(&process, result);
  bt_check_status(L, bt_poll());
  if (!error) {
    lua_pushlstring(L, result->output, result->size);
    if (result->status == BT_STATUS_LOST) return 1;
    lua_pushinteger(L, result->status);
    return 2;
  }
  errno = error;
  luaL_fileresult(L, 0, NULL);
  lua_pop(L, 1);
  lua_pushboolean(L, error == ENOENT);
  return 3;
}

int bt_open_plot(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"counts", l_counts},
      {"outline", l_outline},
      {"run", l_run},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
