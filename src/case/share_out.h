/* Runs a script's function for many elements on all cores, where that is known to change no value. */
#pragma once

#include <lua.h>
#include <stddef.h>
#include <stdint.h>

struct shared_work {
    int function; /* where it is on Lua's stack */
    size_t count;
    double seconds_each; /* the most that an element may take */
    /* Makes the elements from `first` up to `end`, by calling the function at `function`. */
    void (*make)(lua_State *lua, int function, void *context, size_t first, size_t end);
    /* Where the bytes of an element begin. Those of a range lie before the next range's. `element` may be
     * `count`. */
    uint8_t *(*place)(void *context, size_t element);
    void *context;
};

/* Makes a first part of the elements, perhaps all or none, and returns how many. */
size_t share_out(lua_State *lua, const struct shared_work *work);
