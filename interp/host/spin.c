/* The program's libraries load before any of its code can set a variable, so it answers libgomp's question.
 */
#include "interp/spin.h"

#include <stdlib.h>
#include <string.h>

__attribute__((visibility("default"))) char *getenv(const char *name) {
  char *value = secure_getenv(name);
  return value || strcmp(name, BT_SPIN_VARIABLE) != 0 ? value : BT_SPIN_COUNT;
}
