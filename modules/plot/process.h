/* Runs another program, with no shell in between. */
#ifndef BT_PLOT_PROCESS_H
#define BT_PLOT_PROCESS_H

enum { BT_PROCESS_FILES = 4 };

/* Finds arguments[0] on the PATH, gives it the open files as its descriptors 0 to 3, and waits. Returns 0 and
 * sets its exit status (128 + N after signal N), or returns an errno. Ctrl-C ends the program. */
int bt_process_run(char *const arguments[], const int files[BT_PROCESS_FILES], int *status);

#endif
