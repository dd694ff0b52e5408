/* The pixels of images to and from open files. A failure comes back as nil and a message. */
#include "data/bind.h"
#include "data/image.h"

static int push_failure(lua_State *L, const char *message) {
  lua_pushnil(L);
  lua_pushstring(L, message);
  return 2;
}

/* image_fault(image) -> the row, column and value of a pixel that cannot be written, if there is one */
static int l_image_fault(lua_State *L) {
  const bt_array *image = bt_check_array(L, 1);
  size_t fault = bt_image_first_fault(image);
  if (fault == bt_count(image)) return 0;
  lua_pushinteger(L, (lua_Integer)(fault % image->rows) + 1);
  lua_pushinteger(L, (lua_Integer)(fault / image->rows) + 1);
  lua_pushnumber(L, image->data[fault]);
  return 3;
}

/* image_levels(image) -> its levels as a string, and the bytes that each takes */
static int l_image_levels(lua_State *L) {
  const bt_array *image = bt_check_array(L, 1);
  size_t level_size = bt_image_level_size(image), size = level_size * bt_count(image);
  luaL_Buffer levels;
  bt_image_pack(image, level_size, (unsigned char *)luaL_buffinitsize(L, &levels, size));
  luaL_pushresultsize(&levels, size);
  lua_pushinteger(L, (lua_Integer)level_size);
  return 2;
}

/* read_plain(file, rows [, cols]) -> an array, filled by columns; or nil and how many numbers there were */
static int l_read_plain(lua_State *L) {
  FILE *file = bt_data_check_file(L, 1);
  bt_array *a = bt_data_push_sized(L, 2, "data.read");
  size_t count = bt_image_read_plain(file, bt_count(a), a->data);
  if (count == bt_count(a)) return 1;
  lua_pushnil(L);
  lua_pushinteger(L, (lua_Integer)count);
  return 2;
}

/* read_png(file, rows, cols) -> the image, and whether any pixel is not opaque */
static int l_read_png(lua_State *L) {
  FILE *file = bt_data_check_file(L, 1);
  bt_png_outcome outcome;
  bt_png_read(file, bt_data_push_sized(L, 2, "data.read"), &outcome);
  if (*outcome.failure) return push_failure(L, feof(file) ? "it is cut short" : outcome.failure);
  lua_pushboolean(L, outcome.has_transparency);
  return 2;
}

/* write_png(file, image) -> true */
static int l_write_png(lua_State *L) {
  FILE *file = bt_data_check_file(L, 1);
  const bt_array *image = bt_check_array(L, 2);
  size_t level_size = bt_image_level_size(image);
  unsigned char *levels = bt_push_block(L, bt_count(image), level_size);
  bt_png_outcome outcome;
  bt_image_pack(image, level_size, levels);
  bt_png_write(file, image, level_size, levels, &outcome);
  if (*outcome.failure) return push_failure(L, outcome.failure);
  lua_pushboolean(L, true);
  return 1;
}

void bt_data_add_image(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"image_fault", l_image_fault}, {"image_levels", l_image_levels}, {"read_plain", l_read_plain},
      {"read_png", l_read_png},       {"write_png", l_write_png},       {NULL, NULL},
  };
  bt_data_register(L, BT_DATA_MODULE, functions);
}
