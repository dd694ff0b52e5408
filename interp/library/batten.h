/* Batten's C API: load a fitted function and evaluate it, or run a script with values in and out.
 *
 * Link with `pkg-config --cflags --libs batten`. Later releases add functions, types and statuses, and change
 * none.
 *
 * The library neither prints nor exits, and leaves the process's settings as they were.
 *
 * Threads: a state may be used by any thread, but by one at a time. Calls on different states take turns, and
 * each has the OpenMP threads of its caller. The child of a fork keeps its states, and computes on one
 * thread. */
#ifndef BATTEN_H
#define BATTEN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct batten_state batten_state;

/* A fitted function of one state. It lasts until batten_release or batten_close, and is never 0. */
typedef int64_t batten_function;

/* After a failure batten_message says why, and the state can be used as before. */
typedef enum { BATTEN_OK, BATTEN_ERROR, BATTEN_NO_MEMORY, BATTEN_INTERRUPTED } batten_status;

typedef enum {
  BATTEN_NIL,
  BATTEN_BOOLEAN,  /* integer: 0 or 1 */
  BATTEN_INTEGER,  /* integer */
  BATTEN_NUMBER,   /* number */
  BATTEN_TEXT,     /* text, in UTF-8 */
  BATTEN_VECTOR,   /* `count` numbers; NaN is a missing one */
  BATTEN_MATRIX,   /* `count` rows by `cols` numbers, column after column */
  BATTEN_LIST,     /* `count` items, of which none is nil */
  BATTEN_RECORD,   /* `count` items with names */
  BATTEN_TABLE,    /* `count` items with names, its columns: vectors, or lists of text */
  BATTEN_FUNCTION, /* function */
} batten_type;

/* A value that you pass is copied during the call. One that you get belongs to the state, and lasts until the
 * state's next batten_run, _load, _save or _evaluate has returned; each function in it is yours to release.
 */
typedef struct batten_value {
  batten_type type;
  const char *name; /* of an item of a record or a table */
  size_t count, cols;
  union {
    int64_t integer;
    double number;
    const char *text;
    const double *numbers;
    const struct batten_value *items;
    batten_function function;
  };
} batten_value;

/* During each call that the main thread makes, SIGINT stops the work with BATTEN_INTERRUPTED, and then goes
 * on to your own handler if you have one. The library's handler is in place only for that long. */
enum { BATTEN_HEED_SIGINT = 1 };

/* `flags` is 0 or the one above. Close the state even if this fails. */
batten_status batten_open(batten_state **state, int flags);
void batten_close(batten_state *state);

/* Reads a function that data.write or batten_save wrote. */
batten_status batten_load(batten_state *state, const char *path, batten_function *function);

/* The path ends in .json. After a failure the old file is as it was. */
batten_status batten_save(batten_state *state, batten_function function, const char *path);

void batten_release(batten_state *state, batten_function function);

typedef enum { BATTEN_VALUES, BATTEN_GRADIENT, BATTEN_STDERR } batten_quantity;

/* What g(sites), g:gradient(sites) or g:stderr(sites) gives. Sites are a vector in one dimension, a matrix
 * with a row for each, or a table, whose columns are found by name. */
batten_status batten_evaluate(batten_state *state, batten_function function, batten_quantity quantity,
                              const batten_value *sites, const batten_value **result);

/* Runs Lua code that sees Batten's names, and the items of a record (or NULL) as globals. The globals that it
 * sets end with it. `results`, unless NULL, gets the list of what it returns. */
batten_status batten_run(batten_state *state, const char *code, const batten_value *globals,
                         const batten_value **results);

/* Why the last call failed, or "". */
const char *batten_message(const batten_state *state);

/* The last call's notes, such as that rows were dropped, from index 0. NULL follows the last. */
const char *batten_note(const batten_state *state, size_t index);

const char *batten_version(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
