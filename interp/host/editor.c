/* batten-editor.so: line editing on libedit, which only the prompt loads, since its libraries would add a
 * tenth to the start of every script. The class Editor in interp/prompt/loop.lua describes the functions. */
#include <errno.h>
#include <glob.h>
#include <histedit.h>
#include <lauxlib.h>
#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HISTORY_ENTRIES = 1000, COMPLETER = 2 /* its place on edit's stack */ };

/* libedit's callbacks take no argument of ours. */
static EditLine *editor;
static History *entries;
static FILE *screen;
static lua_State *caller;
static bool cancelled;

static const char *sign(EditLine *unused) {
  (void)unused;
  return lua_tostring(caller, 1);
}

static unsigned char cancel(EditLine *unused, int key) {
  (void)unused, (void)key;
  cancelled = true;
  return CC_EOF;
}

static int screen_width(void) {
  struct winsize size;
  return ioctl(fileno(screen), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/* Calls complete(text before the cursor, width) -> characters to delete, text to insert, listing. */
static int apply_completion(lua_State *L) {
  const LineInfo *line = el_line(editor);
  lua_pushlstring(L, line->buffer, (size_t)(line->cursor - line->buffer));
  lua_pushinteger(L, screen_width());
  lua_call(L, 2, 3);
  el_deletestr(editor, (int)lua_tointeger(L, 1));
  if (lua_isstring(L, 2)) el_insertstr(editor, lua_tostring(L, 2));
  if (lua_isstring(L, 3)) (void)fprintf(screen, "\n%s\n", lua_tostring(L, 3));
  lua_pushinteger(L, lua_isstring(L, 3) ? CC_REDISPLAY : lua_isstring(L, 2) ? CC_REFRESH : CC_ERROR);
  return 1;
}

/* No error may jump across libedit. */
static unsigned char complete(EditLine *unused, int key) {
  (void)unused, (void)key;
  lua_pushcfunction(caller, apply_completion);
  lua_pushvalue(caller, COMPLETER);
  lua_Integer action = lua_pcall(caller, 1, 1, 0) == LUA_OK ? lua_tointeger(caller, -1) : CC_ERROR;
  lua_pop(caller, 1);
  return (unsigned char)action;
}

static History *load_history(lua_State *L, const char *path) {
  HistEvent event;
  History *loaded = history_init();
  if (!loaded) luaL_error(L, "not enough memory for the prompt's history");
  history(loaded, &event, H_SETSIZE, HISTORY_ENTRIES);
  history(loaded, &event, H_SETUNIQUE, 1);
  if (path) history(loaded, &event, H_LOAD, path);
  return loaded;
}

/* open([history file]) */
static int l_open(lua_State *L) {
  static const char *const bindings[][2] = {
      {"^I", "complete"},
      {"^C", "cancel"},
      {"^R", "em-inc-search-prev"},
      {"^W", "ed-delete-prev-word"},
      {"\033[1;5C", "em-next-word"},
      {"\033[1;5D", "ed-prev-word"},
      {"\033[1~", "ed-move-to-beg"},
      {"\033[4~", "ed-move-to-end"},
      {"\033[3~", "ed-delete-next-char"},
  };
  (void)setlocale(LC_CTYPE, "C.UTF-8"); /* Batten's text is UTF-8, whatever LANG says */
  entries = load_history(L, luaL_optstring(L, 1, NULL));
  screen = isatty(STDOUT_FILENO) ? stdout : stderr;
  editor = el_init("batten", stdin, screen, stderr);
  if (!editor) luaL_error(L, "cannot start the line editor");
  el_set(editor, EL_EDITOR, "emacs");
  el_set(editor, EL_PROMPT, sign);
  el_set(editor, EL_HIST, history, entries);
  el_set(editor, EL_SIGNAL, 1);
  /* While a line is edited Ctrl-C is a key, so that no number of them can end the process. */
  el_set(editor, EL_SETTY, "-d", "-intr", NULL);
  el_set(editor, EL_ADDFN, "complete", "Complete a name", complete);
  el_set(editor, EL_ADDFN, "cancel", "Drop the entry", cancel);
  for (size_t i = 0; i < sizeof bindings / sizeof *bindings; i++)
    el_set(editor, EL_BIND, bindings[i][0], bindings[i][1], NULL);
  el_source(editor, NULL);
  return 0;
}

/* edit(sign, complete) -> a line | nil, whether it was Ctrl-C and not the end of the input */
static int l_edit(lua_State *L) {
  luaL_checkstring(L, 1);
  luaL_checktype(L, COMPLETER, LUA_TFUNCTION);
  caller = L;
  cancelled = false;
  (void)fflush(stdout);
  el_set(editor, EL_PREP_TERM, 1); /* before the sign invites a Ctrl-C */
  int count = 0;
  const char *line = el_gets(editor, &count);
  bool interrupted = cancelled || (count < 0 && errno == EINTR);
  if (!line) (void)fputs(interrupted ? "^C\n" : "\n", screen);
  lua_pushstring(L, line);
  lua_pushboolean(L, interrupted);
  return 2;
}

/* remember(entry) */
static int l_remember(lua_State *L) {
  HistEvent event;
  history(entries, &event, H_ENTER, luaL_checkstring(L, 1));
  return 0;
}

/* save_history(entry, old file, new file) -> true, or nil and a message. The old file is read again, to keep
 * what other prompts have added. */
static int l_save_history(lua_State *L) {
  const char *entry = luaL_checkstring(L, 1), *new = luaL_checkstring(L, 3);
  HistEvent event;
  History *saved = load_history(L, luaL_checkstring(L, 2));
  history(saved, &event, H_ENTER, entry);
  FILE *file = fopen(new, "we");
  bool written = file && fchmod(fileno(file), S_IRUSR | S_IWUSR) == 0 &&
                 history(saved, &event, H_SAVE_FP, file) >= 0 && !ferror(file);
  history_end(saved);
  if (file && fclose(file) != 0) written = false;
  return luaL_fileresult(L, written, NULL);
}

/* is_history(path) -> whether the prompt may replace what is there: nothing, an empty file or one of
 * libedit's */
static int l_is_history(lua_State *L) {
  static const char heading[] = "_HiStOrY_V2_\n";
  const char *path = luaL_checkstring(L, 1);
  char line[sizeof heading] = "";
  struct stat found;
  if (stat(path, &found) != 0) return lua_pushboolean(L, errno == ENOENT), 1;
  FILE *file = S_ISREG(found.st_mode) ? fopen(path, "re") : NULL;
  lua_pushboolean(L, file && (fgets(line, sizeof line, file) ? strcmp(line, heading) == 0 : feof(file)));
  if (file) (void)fclose(file);
  return 1;
}

/* glob(pattern) -> a list of the paths that match; that of a folder ends in a slash */
static int l_glob(lua_State *L) {
  static glob_t found; /* freed by the next call, since making the list may raise */
  const char *pattern = luaL_checkstring(L, 1);
  globfree(&found);
  found = (glob_t){0};
  size_t count = glob(pattern, GLOB_MARK, NULL, &found) == 0 ? found.gl_pathc : 0;
  lua_newtable(L);
  for (size_t i = 0; i < count; i++) {
    lua_pushstring(L, found.gl_pathv[i]);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

__attribute__((visibility("default"))) int bt_open_editor(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"open", l_open},
      {"edit", l_edit},
      {"remember", l_remember},
      {"save_history", l_save_history},
      {"is_history", l_is_history},
      {"glob", l_glob},
      {NULL, NULL},
  };
  luaL_newlib(L, functions);
  return 1;
}
