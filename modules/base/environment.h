/* The environment of a program that a binding starts. */
#ifndef BT_ENVIRONMENT_H
#define BT_ENVIRONMENT_H

#include <lua.h>

/* Pushes this process's environment with the changes in the list at the index: "NAME=value" sets a variable,
 * and "NAME" removes it. It lasts as long as that list and the pushed value do. */
char **bt_push_environment(lua_State *L, int index);

#endif
