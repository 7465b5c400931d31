/* A Lua state with no way out, and with limits on time and memory. */
#pragma once

#include <glib.h>
#include <lua.h>
#include <stdbool.h>
#include <time.h>

struct sandbox {
    lua_State *lua;
    const char *path;
    size_t bytes;
    volatile double deadline; /* in seconds of this thread's CPU time; honest work may push it back */
    timer_t timer;
    char *last_words;        /* for a script that no error can stop */
    char unknown_global[64]; /* the last global that was read and is nil, for messages */
    int unknown_global_line;
    bool is_copy; /* in a forked process, whose effects would be lost; see share_out.c */
};

/* Borrows `path`, which names the script. The calling thread must be the one that runs it. */
void sandbox_open(struct sandbox *sandbox, const char *path);
void sandbox_close(struct sandbox *sandbox);
/* Errors begin with the path and the line. */
bool sandbox_run(struct sandbox *sandbox, GBytes *text, GError **error);

/* All that reaches outside Lua begins with this, so in a copy it ends the process. */
struct sandbox *sandbox_of(lua_State *lua);
/* The line that the script has reached, or 0. */
int sandbox_line(lua_State *lua);
/* Raises a Lua error. It jumps over C code, so callers must own nothing. */
_Noreturn void sandbox_raise(lua_State *lua, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* Frees `error` and raises its message. */
_Noreturn void sandbox_raise_error(lua_State *lua, GError *error);
/* Hands `text` to Lua, which frees it; the copy stays on the stack. */
const char *sandbox_take(lua_State *lua, char *text);
/* Notes that the global `name` was read and is nil. */
void sandbox_note_unknown(lua_State *lua, const char *name);
/* The unknown global that the current line has read, or NULL. */
const char *sandbox_unknown(lua_State *lua);
