/* Line editing on libedit, for interp/prompt/. The class Host in interp/program.lua describes the functions.
 */
#ifndef BT_EDITOR_H
#define BT_EDITOR_H

#include <lauxlib.h>

extern const luaL_Reg bt_editor_functions[];

#endif
