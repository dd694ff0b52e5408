/* What batten-core.so, the part of the program that main.c loads, exports. */
#ifndef BT_PROGRAM_H
#define BT_PROGRAM_H

typedef struct {
  void (*read_environment)(void); /* for the libraries that do not read it as they load */
  int (*run)(char **argv);        /* returns the exit status */
} bt_program_entries;

__attribute__((visibility("default"))) extern const bt_program_entries bt_program;

#endif
