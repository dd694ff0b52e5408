/* What a study needs of the file system, beyond Lua's io library. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sha2.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "study/native.h"

static FILE *check_file(lua_State *L, int index) {
  luaL_Stream *stream = luaL_checkudata(L, index, LUA_FILEHANDLE);
  luaL_argcheck(L, stream->closef, index, "the file is closed");
  return stream->f;
}

/* enter(folder) -> its absolute path, after making it the current one */
static int l_enter(lua_State *L) {
  const char *folder = luaL_checkstring(L, 1);
  char path[PATH_MAX];
  if (chdir(folder) != 0 || !getcwd(path, sizeof path)) return luaL_fileresult(L, 0, folder);
  lua_pushstring(L, path);
  return 1;
}

/* make_folder(path), unless it is there */
static int l_make_folder(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  return luaL_fileresult(L, mkdir(path, 0777) == 0 || errno == EEXIST, path);
}

/* list(folder) -> the names in it, in no order; none if it cannot be read */
static int l_list(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  lua_newtable(L);
  DIR *folder = opendir(path);
  if (!folder) return 1;
  lua_Integer count = 0;
  for (const struct dirent *entry; (entry = readdir(folder));) {
    lua_pushstring(L, entry->d_name);
    lua_rawseti(L, -2, ++count);
  }
  closedir(folder);
  return 1;
}

/* stamp(path) -> text that changes with the file, and its size; false for a folder, pipe or device; nil if
 * nothing is there */
static int l_stamp(lua_State *L) {
  struct stat s;
  if (stat(luaL_checkstring(L, 1), &s) != 0) return 0;
  if (!S_ISREG(s.st_mode)) return lua_pushboolean(L, false), 1;
  lua_pushfstring(L, "%I %I %I.%I", (lua_Integer)s.st_ino, (lua_Integer)s.st_size,
                  (lua_Integer)s.st_ctim.tv_sec, (lua_Integer)s.st_ctim.tv_nsec);
  lua_pushinteger(L, s.st_size);
  return 2;
}

/* hash(path) -> the file's SHA-256, in hexadecimal */
static int l_hash(lua_State *L) {
  char digest[SHA256_DIGEST_STRING_LENGTH];
  if (!SHA256File(luaL_checkstring(L, 1), digest)) return luaL_fileresult(L, 0, NULL);
  lua_pushstring(L, digest);
  return 1;
}

/* unique() -> 64 random bits */
static int l_unique(lua_State *L) {
  lua_Integer bits = 0;
  if (getentropy(&bits, sizeof bits) != 0) bt_error(L, "the system gives no random numbers");
  lua_pushinteger(L, bits);
  return 1;
}

/* sync(file): waits until the disk has what was flushed */
static int l_sync(lua_State *L) {
  return luaL_fileresult(L, fsync(fileno(check_file(L, 1))) == 0 || errno == EINVAL, NULL);
}

/* claim(file) -> false if another process has claimed it. A claim ends when the file is closed, and a file
 * system without locks grants every one. */
static int l_claim(lua_State *L) {
  lua_pushboolean(L, flock(fileno(check_file(L, 1)), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK);
  return 1;
}

/* divert(stream, file) -> what `revert` needs. Until then the stream's descriptor writes to the file. */
static int l_divert(lua_State *L) {
  FILE *stream = check_file(L, 1), *file = check_file(L, 2);
  (void)fflush(stream);
  int saved = fcntl(fileno(stream), F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (saved < 0 || dup2(fileno(file), fileno(stream)) < 0) return luaL_fileresult(L, 0, NULL);
  lua_pushinteger(L, saved);
  return 1;
}

/* revert(stream, saved) */
static int l_revert(lua_State *L) {
  FILE *stream = check_file(L, 1);
  int saved = (int)luaL_checkinteger(L, 2);
  (void)fflush(stream);
  return luaL_fileresult(L, dup2(saved, fileno(stream)) >= 0 && close(saved) == 0, NULL);
}

void bt_study_add_files(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"enter", l_enter},   {"make_folder", l_make_folder}, {"list", l_list}, {"stamp", l_stamp},
      {"hash", l_hash},     {"unique", l_unique},           {"sync", l_sync}, {"claim", l_claim},
      {"divert", l_divert}, {"revert", l_revert},           {NULL, NULL},
  };
  luaL_setfuncs(L, functions, 0);
}
