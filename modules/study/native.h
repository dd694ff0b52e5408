/* The parts of study.native. Each adds its functions to the table on top of the stack. Failures of the system
 * come back as nil and a message, as in Lua's io library. */
#ifndef BT_STUDY_NATIVE_H
#define BT_STUDY_NATIVE_H

#include "base/binding.h"

void bt_study_add_files(lua_State *L);
void bt_study_add_jobs(lua_State *L);

#endif
