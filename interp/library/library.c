/* The functions of batten.h. Each hands its arguments to the function of its name in calls.lua. */
#include "interp/library/batten.h"

#include <lualib.h>
#include <stdlib.h>
#include <string.h>

#include "base/binding.h"
#include "interp/interrupt.h"
#include "interp/library/turn.h"
#include "interp/library/values.h"
#include "interp/registry.h"

/* The stack of an open state between calls. OUTCOME owns the last result or message. */
enum { CALLS = 1, HANDLER, FUNCTIONS, NOTES, OUTCOME };

enum { MOST_ARGUMENTS = 3 };

struct batten_state {
  lua_State *L; /* NULL if it could not be opened */
  bool heeds_sigint;
  const char *message;
  char *failure_to_open;
  batten_value result;
};

typedef struct {
  const char *name;
  batten_value arguments[MOST_ARGUMENTS];
  batten_value result;
} request;

static batten_value text_value(const char *text) { return (batten_value){BATTEN_TEXT, .text = text}; }

static batten_value function_value(batten_function function) {
  return (batten_value){BATTEN_FUNCTION, .function = function};
}

static batten_value given_value(const batten_value *value) {
  return value ? *value : (batten_value){.type = BATTEN_NIL};
}

/* () -> the values from CALLS to OUTCOME */
static int start(lua_State *L) {
  luaL_openlibs(L);
  bt_watch_coroutines(L);
  luaL_requiref(L, "batten", luaopen_batten, 0);
  bt_pace_collector(L);
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
  lua_getfield(L, -1, "batten.internal");
  lua_pushliteral(L, "interp.library.calls");
  lua_call(L, 1, 1);
  lua_getfield(L, -1, "explain");
  lua_getfield(L, -2, "functions");
  lua_getfield(L, -3, "notes");
  lua_pushnil(L);
  return OUTCOME;
}

/* (calls, request) -> the parcel that owns the request's result */
static int serve(lua_State *L) {
  request *asked = lua_touserdata(L, 2);
  lua_getfield(L, CALLS, asked->name);
  for (int k = 0; k < MOST_ARGUMENTS; k++) bt_push_value(L, CALLS, asked->arguments + k);
  lua_call(L, MOST_ARGUMENTS, 1);
  bt_read_parcel(L, &asked->result);
  return 1;
}

/* The error is on top of the stack. */
static batten_status failure(batten_state *state, int outcome) {
  state->message = lua_type(state->L, -1) == LUA_TSTRING ? lua_tostring(state->L, -1) : "unknown error";
  return outcome == LUA_ERRMEM ? BATTEN_NO_MEMORY : BATTEN_ERROR;
}

/* Outside a protected call, so it must not allocate; clearing a key never does. */
static void forget(lua_State *L, int table, lua_Integer key) {
  lua_pushnil(L);
  lua_rawseti(L, table, key);
}

static batten_status call(batten_state *state, request *asked, const batten_value **result) {
  if (result) *result = NULL;
  if (!state || !state->L) return BATTEN_ERROR;
  lua_State *L = state->L;
  bt_turn turn = bt_begin_turn(L, state->heeds_sigint);
  for (lua_Integer k = (lua_Integer)lua_rawlen(L, NOTES); k > 0; k--) forget(L, NOTES, k);
  lua_pushcfunction(L, serve);
  lua_pushvalue(L, CALLS);
  lua_pushlightuserdata(L, asked);
  int outcome = lua_pcall(L, 2, 1, HANDLER);
  lua_replace(L, OUTCOME);
  if (bt_end_turn(&turn)) {
    state->message = bt_status_text(BT_INTERRUPTED);
    return BATTEN_INTERRUPTED;
  }
  if (outcome != LUA_OK) return failure(state, outcome);
  state->message = "";
  state->result = asked->result;
  if (result) *result = &state->result;
  return BATTEN_OK;
}

batten_status batten_open(batten_state **opened, int flags) {
  batten_state *state = *opened = calloc(1, sizeof *state);
  if (!state) return BATTEN_NO_MEMORY;
  state->heeds_sigint = flags & BATTEN_HEED_SIGINT;
  if (flags & ~BATTEN_HEED_SIGINT) {
    state->message = "batten_open: a flag is unknown";
    return BATTEN_ERROR;
  }
  state->L = luaL_newstate();
  if (!state->L) return BATTEN_NO_MEMORY;
  bt_turn turn = bt_begin_turn(state->L, false);
  lua_pushcfunction(state->L, start);
  int outcome = lua_pcall(state->L, 0, OUTCOME, 0);
  batten_status status = BATTEN_OK;
  state->message = "";
  if (outcome != LUA_OK) {
    status = failure(state, outcome);
    state->message = state->failure_to_open = strdup(state->message);
    lua_close(state->L);
    state->L = NULL;
  }
  bt_end_turn(&turn);
  return status;
}

void batten_close(batten_state *state) {
  if (!state) return;
  bt_turn turn = bt_begin_turn(state->L, false);
  if (state->L) lua_close(state->L);
  bt_end_turn(&turn);
  free(state->failure_to_open);
  free(state);
}

batten_status batten_load(batten_state *state, const char *path, batten_function *function) {
  const batten_value *result;
  batten_status status = call(state, &(request){"load", .arguments = {text_value(path)}}, &result);
  *function = result ? result->function : 0;
  return status;
}

batten_status batten_save(batten_state *state, batten_function function, const char *path) {
  return call(state, &(request){"save", .arguments = {function_value(function), text_value(path)}}, NULL);
}

void batten_release(batten_state *state, batten_function function) {
  if (!state || !state->L) return;
  bool held = lua_rawgeti(state->L, FUNCTIONS, function) != LUA_TNIL;
  lua_pop(state->L, 1);
  if (held) forget(state->L, FUNCTIONS, function);
}

batten_status batten_evaluate(batten_state *state, batten_function function, batten_quantity quantity,
                              const batten_value *sites, const batten_value **result) {
  const batten_value which = {BATTEN_INTEGER, .integer = quantity};
  return call(state,
              &(request){"evaluate", .arguments = {function_value(function), which, given_value(sites)}},
              result);
}

batten_status batten_run(batten_state *state, const char *code, const batten_value *globals,
                         const batten_value **results) {
  const batten_value wanted = {BATTEN_BOOLEAN, .integer = results != NULL};
  return call(state, &(request){"run", .arguments = {text_value(code), given_value(globals), wanted}},
              results);
}

const char *batten_message(const batten_state *state) {
  return state && state->message ? state->message : bt_status_text(BT_NO_MEMORY);
}

const char *batten_note(const batten_state *state, size_t index) {
  if (!state || !state->L || index >= lua_rawlen(state->L, NOTES)) return NULL;
  lua_rawgeti(state->L, NOTES, (lua_Integer)index + 1);
  const char *note = lua_tostring(state->L, -1);
  lua_pop(state->L, 1);
  return note;
}

const char *batten_version(void) { return BT_VERSION; }
