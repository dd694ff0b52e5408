/* Uses the C API as a program would: example MODEL.json prints the saved function's value, gradient and
 * standard error at three sites, exactly. The checks that follow print nothing unless one fails. */
#include <batten.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) check(state, condition, __LINE__)

static void check(const batten_state *state, int holds, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\n", line, batten_message(state));
  exit(EXIT_FAILURE);
}

static int says(const batten_state *state, const char *words) {
  return strstr(batten_message(state), words) != NULL;
}

static void print_saved(batten_state *state, const char *path) {
  const double x[] = {0.1, 0.5, 0.9}, y[] = {0.2, 0.4, 0.7};
  const batten_value columns[] = {{BATTEN_VECTOR, "y", 3, .numbers = y},
                                  {BATTEN_VECTOR, "x", 3, .numbers = x}};
  const batten_value sites = {BATTEN_TABLE, .count = 2, .items = columns}, *result;
  batten_function g;
  CHECK(batten_load(state, path, &g) == BATTEN_OK);
  for (batten_quantity quantity = BATTEN_VALUES; quantity <= BATTEN_STDERR; quantity++) {
    CHECK(batten_evaluate(state, g, quantity, &sites, &result) == BATTEN_OK);
    for (size_t i = 0; i < result->count * result->cols; i++) printf("%.17g\n", result->numbers[i]);
  }
  batten_release(state, g);
  batten_release(state, g);
  CHECK(batten_evaluate(state, g, BATTEN_VALUES, &sites, &result) == BATTEN_ERROR && !result &&
        says(state, "released"));
}

static void pass_arrays(batten_state *state) {
  const double numbers[] = {1, 2, 3, 4, 5, 6};
  const batten_value A = {BATTEN_MATRIX, "A", 3, 2, .numbers = numbers}, *results;
  const batten_value globals = {BATTEN_RECORD, .count = 1, .items = &A};
  CHECK(batten_run(state, "return { A = A:t() }, A:get(1, 2), 'é'", &globals, &results) == BATTEN_OK);
  CHECK(results->count == 3 && results->items[1].number == 4 && strcmp(results->items[2].text, "é") == 0);
  /* One call's result is the next one's argument. */
  CHECK(batten_run(state, "return A:col(1)", results->items, &results) == BATTEN_OK);
  CHECK(results->items->type == BATTEN_VECTOR && results->items->count == 2 &&
        results->items->numbers[1] == 4);
}

static void survive_mistakes(batten_state *state) {
  batten_function g;
  CHECK(batten_run(state, "\nerror 'no good'", NULL, NULL) == BATTEN_ERROR && says(state, "code:2: no good"));
  CHECK(batten_run(state, "os.exit(3)", NULL, NULL) == BATTEN_ERROR && says(state, "os.exit"));
  CHECK(batten_run(state, NULL, NULL, NULL) == BATTEN_ERROR);
  CHECK(batten_load(state, "absent.json", &g) == BATTEN_ERROR && g == 0 && says(state, "absent.json"));
  batten_value cycle = {BATTEN_RECORD, "a", 1, .items = &cycle};
  const batten_value bad[] = {{BATTEN_VECTOR, "a", 3, .numbers = NULL},
                              {BATTEN_MATRIX, "a", SIZE_MAX, SIZE_MAX, .numbers = NULL},
                              {BATTEN_NUMBER, NULL, .number = 1},
                              {(batten_type)99, "a", .integer = 0},
                              cycle};
  for (size_t k = 0; k < sizeof bad / sizeof *bad; k++)
    CHECK(batten_run(state, "", &(batten_value){BATTEN_RECORD, .count = 1, .items = bad + k}, NULL) ==
          BATTEN_ERROR);
  CHECK(batten_run(state, "return fit({ 1, 2, 3, 4, 5 }, { 1, 0 / 0, 2, 5, 3 })", NULL, NULL) == BATTEN_OK);
  CHECK(*batten_message(state) == '\0' && batten_note(state, 0) && !batten_note(state, 99));
  CHECK(batten_run(state, "", NULL, NULL) == BATTEN_OK && !batten_note(state, 0));
}

static void heed_sigint(batten_state *state) {
  char code[100];
  snprintf(code, sizeof code, "io.popen('kill -INT %d'):close() while true do end", (int)getpid());
  CHECK(batten_run(state, code, NULL, NULL) == BATTEN_INTERRUPTED);
  CHECK(signal(SIGINT, SIG_DFL) == SIG_DFL && batten_run(state, "", NULL, NULL) == BATTEN_OK);
}

/* Whatever the host's locale, which it keeps. */
static void write_points(batten_state *state) {
  const batten_value *results;
  char before[8], after[8];
  setlocale(LC_ALL, "");
  snprintf(before, sizeof before, "%g", 0.5);
  CHECK(batten_run(state, "return tostring(0.5)", NULL, &results) == BATTEN_OK);
  snprintf(after, sizeof after, "%g", 0.5);
  CHECK(strcmp(results->items->text, "0.5") == 0 && strcmp(before, after) == 0);
}

static void *fit_in_own_state(void *answer) {
  batten_state *state;
  const batten_value *results;
  batten_status opened = batten_open(&state, 0);
  CHECK(opened == BATTEN_OK);
  CHECK(batten_run(state, "local X = data.random(1):uniform(400, 2) return fit(X, sin(X:col(1)))(0.5, 0.5)",
                   NULL, &results) == BATTEN_OK);
  *(double *)answer = results->items->number;
  batten_close(state);
  return NULL;
}

static void use_threads(batten_state *state) {
  pthread_t threads[3];
  double answers[3];
  for (int k = 0; k < 3; k++) CHECK(pthread_create(threads + k, NULL, fit_in_own_state, answers + k) == 0);
  for (int k = 0; k < 3; k++) CHECK(pthread_join(threads[k], NULL) == 0 && answers[k] == answers[0]);
  CHECK(answers[0] > 0.479 && answers[0] < 0.480);
}

int main(int argc, char **argv) {
  batten_state *state;
  signal(SIGINT, SIG_DFL);
  batten_status opened = batten_open(&state, BATTEN_HEED_SIGINT);
  CHECK(opened == BATTEN_OK && argc == 2);
  print_saved(state, argv[1]);
  pass_arrays(state);
  survive_mistakes(state);
  heed_sigint(state);
  write_points(state);
  use_threads(state);
  batten_close(state);
  return EXIT_SUCCESS;
}
