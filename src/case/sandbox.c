#include "case/sandbox.h"

#include "base/error.h"
#include "base/last_resort.h"
#include "base/suggest.h"
#include "base/text.h"

#include <lauxlib.h>
#include <lualib.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_SECONDS = 5, GRACE_SECONDS = 1, MAX_MIB = 1024, NANOSECONDS_PER_CHECK = 100000000 };

#define OVERDUE "the script is still running after %d s; "

/* The manual's name for the field, which glibc long lacked. */
#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

/* Lua shortens long chunk names, so the script runs under this one and gets its path back in messages. */
#define CHUNK "case"

/* A script runs once for each block size, and has to record the same plan each time. Lua seeds both its
 * random numbers and the order of a table's string keys from addresses. */
static const char repeatable[] =
    "math.randomseed(0)\n"
    "local next, type, sort = next, type, table.sort\n"
    "function pairs(t)\n"
    "  if type(t) ~= 'table' then error('pairs wants a table, not ' .. type(t), 2) end\n"
    "  local meta = getmetatable(t)\n"
    "  if meta and meta.__pairs then return meta.__pairs(t) end\n"
    "  local keys, at = {}, 0\n"
    "  for key in next, t do keys[#keys + 1] = key end\n"
    "  sort(keys, function(a, b)\n"
    "    if type(a) ~= type(b) then return type(a) < type(b) end\n"
    "    if type(a) == 'number' then return a < b end\n"
    "    return tostring(a) < tostring(b)\n"
    "  end)\n"
    "  return function() at = at + 1; return keys[at], t[keys[at]] end\n"
    "end\n";

static double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

struct sandbox *sandbox_of(lua_State *lua)
{
    void *context;
    lua_getallocf(lua, &context);
    struct sandbox *sandbox = context;
    if (sandbox->is_copy)
        _exit(1);
    return sandbox;
}

static void *allocate(void *context, void *block, size_t old_size, size_t new_size)
{
    struct sandbox *sandbox = context;
    size_t others = sandbox->bytes - (block ? old_size : 0);
    if (new_size > ((size_t)MAX_MIB << 20) - others)
        return NULL;
    void *moved = g_try_realloc(block, new_size);
    if (moved || new_size == 0)
        sandbox->bytes = others + new_size;
    return moved;
}

static void raise_overdue(lua_State *lua, G_GNUC_UNUSED lua_Debug *where)
{
    if (thread_seconds() < sandbox_of(lua)->deadline)
        lua_sethook(lua, NULL, 0, 0);
    else
        sandbox_raise(lua, OVERDUE "is this loop endless? Large inputs can come from dataset(FILE, PATH)",
                      MAX_SECONDS);
}

/* A script that is overdue gets an error at every instruction, so that pcall cannot keep it going. That does
 * not reach a finaliser, a coroutine or a function of Lua's library, so a little later the program ends. */
static void check_time(G_GNUC_UNUSED int number, siginfo_t *info, G_GNUC_UNUSED void *context)
{
    if (info->si_code != SI_TIMER)
        return;
    const struct sandbox *sandbox = info->si_value.sival_ptr;
    double overdue = thread_seconds() - sandbox->deadline;
    if (overdue > GRACE_SECONDS)
        last_resort_exit(sandbox->last_words);
    if (overdue > 0 && sandbox->lua)
        lua_sethook(sandbox->lua, raise_overdue, LUA_MASKCOUNT, 1);
}

static void start_timer(struct sandbox *sandbox)
{
    sandbox->last_words =
        g_strdup_printf("fpcompare: %s: " OVERDUE "is a loop endless, or a string pattern too slow?\n",
                        text_escape(sandbox->path, g_get_charset(NULL)), MAX_SECONDS);
    sigaction(SIGVTALRM, &(struct sigaction){.sa_sigaction = check_time, .sa_flags = SA_SIGINFO | SA_RESTART},
              NULL);
    struct sigevent event = {
        .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM, .sigev_value.sival_ptr = sandbox};
    event.sigev_notify_thread_id = gettid();
    const struct timespec period = {.tv_nsec = NANOSECONDS_PER_CHECK};
    timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &sandbox->timer);
    timer_settime(sandbox->timer, 0, &(struct itimerspec){period, period}, NULL);
}

/* Standard output is for results. */
static int print_to_stderr(lua_State *lua)
{
    sandbox_of(lua); /* a copy must not print */
    for (int i = 1, count = lua_gettop(lua); i <= count; i++) {
        fprintf(stderr, "%s%s", i > 1 ? "\t" : "", luaL_tolstring(lua, i, NULL));
        lua_pop(lua, 1);
    }
    fputc('\n', stderr);
    return 0;
}

void sandbox_open(struct sandbox *sandbox, const char *path)
{
    static const luaL_Reg libraries[] = {
        {LUA_GNAME, luaopen_base},       {LUA_MATHLIBNAME, luaopen_math}, {LUA_STRLIBNAME, luaopen_string},
        {LUA_TABLIBNAME, luaopen_table}, {LUA_UTF8LIBNAME, luaopen_utf8}, {LUA_COLIBNAME, luaopen_coroutine}};
    static const char *const removed[] = {"load", "loadfile", "dofile"};

    *sandbox = (struct sandbox){.path = path, .deadline = thread_seconds() + MAX_SECONDS};
    lua_State *lua = sandbox->lua = lua_newstate(allocate, sandbox);
    for (size_t i = 0; i < G_N_ELEMENTS(libraries); i++)
        luaL_requiref(lua, libraries[i].name, libraries[i].func, true);
    for (size_t i = 0; i < G_N_ELEMENTS(removed); i++) {
        lua_pushnil(lua);
        lua_setglobal(lua, removed[i]);
    }
    lua_register(lua, "print", print_to_stderr);
    luaL_loadstring(lua, repeatable);
    lua_call(lua, 0, 0);
    lua_settop(lua, 0);
    start_timer(sandbox);
}

void sandbox_close(struct sandbox *sandbox)
{
    /* Closing runs the finalisers. */
    lua_close(g_steal_pointer(&sandbox->lua));
    timer_delete(sandbox->timer);
    g_free(sandbox->last_words);
}

int sandbox_line(lua_State *lua)
{
    lua_Debug frame;
    for (int level = 0; lua_getstack(lua, level, &frame); level++)
        if (lua_getinfo(lua, "Sl", &frame) && g_str_equal(frame.source, "=" CHUNK))
            return frame.currentline;
    return 0;
}

const char *sandbox_take(lua_State *lua, char *text)
{
    const char *copy = lua_pushstring(lua, text);
    g_free(text);
    return copy;
}

void sandbox_raise(lua_State *lua, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    sandbox_take(lua, message);
    lua_error(lua);
    abort();
}

void sandbox_raise_error(lua_State *lua, GError *error)
{
    const char *message = lua_pushstring(lua, error->message);
    g_error_free(error);
    sandbox_raise(lua, "%s", message);
}

void sandbox_note_unknown(lua_State *lua, const char *name)
{
    struct sandbox *sandbox = sandbox_of(lua);
    g_strlcpy(sandbox->unknown_global, name, sizeof sandbox->unknown_global);
    sandbox->unknown_global_line = sandbox_line(lua);
}

const char *sandbox_unknown(lua_State *lua)
{
    struct sandbox *sandbox = sandbox_of(lua);
    return *sandbox->unknown_global && sandbox->unknown_global_line == sandbox_line(lua)
               ? sandbox->unknown_global
               : NULL;
}

/* The globals, and the locals in scope. The strings are Lua's. */
static GPtrArray *names_in_scope(lua_State *lua)
{
    GPtrArray *names = g_ptr_array_new();
    lua_Debug frame;
    const char *name;
    for (int level = 0; level < 8 && lua_getstack(lua, level, &frame); level++)
        for (int i = 1; (name = lua_getlocal(lua, &frame, i)); i++, lua_pop(lua, 1))
            g_ptr_array_add(names, (char *)name);
    lua_pushglobaltable(lua);
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1))
        if (lua_type(lua, -2) == LUA_TSTRING)
            g_ptr_array_add(names, (char *)lua_tostring(lua, -2));
    lua_pop(lua, 1);
    g_ptr_array_add(names, "tpb");
    return names;
}

static char *advise_on_unknown(lua_State *lua, const char *name)
{
    static const char *const withheld[] = {"os",   "io",       "package", "debug", "require",
                                           "load", "loadfile", "dofile",  NULL};
    if (g_strv_contains(withheld, name))
        return g_strdup_printf("; a case has no '%s': it takes its input from param() and dataset()", name);
    if (lua_getglobal(lua, "math") == LUA_TTABLE && lua_getfield(lua, -1, name) != LUA_TNIL)
        return g_strdup_printf("; did you mean 'math.%s'?", name);
    g_autoptr(GPtrArray) names = names_in_scope(lua);
    g_autofree char *hint = suggest(name, (const char *const *)names->pdata, names->len);
    return g_strdup_printf("; '%s' is not defined%s", name, hint);
}

/* Runs where the error arose: gives the message its line, and advice if that line read an unknown name. */
static int describe_error(lua_State *lua)
{
    const char *message = luaL_tolstring(lua, 1, NULL), *unknown = sandbox_unknown(lua);
    const char *advice = unknown ? sandbox_take(lua, advise_on_unknown(lua, unknown)) : "";
    if (g_str_has_prefix(message, CHUNK ":"))
        lua_pushfstring(lua, "%s%s", message, advice);
    else
        lua_pushfstring(lua, CHUNK ":%d: %s%s", sandbox_line(lua), message, advice);
    return 1;
}

bool sandbox_run(struct sandbox *sandbox, GBytes *text, GError **error)
{
    lua_State *lua = sandbox->lua;
    const char *path = sandbox->path, *code = g_bytes_get_data(text, NULL);
    if (g_str_has_prefix(code, "#!"))
        code += strcspn(code, "\n");
    lua_pushcfunction(lua, describe_error);
    int status = luaL_loadbufferx(lua, code, strlen(code), "=" CHUNK, "t");
    if (status == LUA_OK)
        status = lua_pcall(lua, 0, 0, -2);
    if (status == LUA_OK)
        return true;
    if (status == LUA_ERRMEM)
        return fail(error,
                    "%s: the script ran out of memory (its limit is %d MiB); "
                    "fill large arrays from a function or a dataset, not from a list",
                    path, MAX_MIB);
    const char *message = lua_tostring(lua, -1);
    if (g_str_has_prefix(message, CHUNK ":"))
        return fail(error, "%s%s", path, message + strlen(CHUNK));
    return fail(error, "%s: %s", path, message);
}
