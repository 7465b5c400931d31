/* A Lua state serves one thread, so each share of the elements is made by a forked copy of the program.
 *
 * A function may keep state, as with a counter or math.random, and then its elements must be made in order.
 * So each copy takes a fingerprint of all that the script can reach once it has made its share, and sends the
 * bytes only if that is as it was at the start. If every earlier share left the state unchanged, a share
 * began with the state that it would have had in order, and its values are the same. The first share that
 * fails, for that or any other reason, is left to the caller with all that follow. */
#include "case/share_out.h"

#include "base/cores.h"
#include "base/splitmix.h"
#include "case/sandbox.h"

#include <fcntl.h>
#include <lauxlib.h>
#include <omp.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The first elements are made in order, which shows most functions that keep state before any copy is made.
 */
enum { TRIAL_ELEMENTS = 1024, LEAST_SHARE = 1 << 17, SPARE_SECONDS = 5 };

/* A walk over objects. Its two tables also keep them alive, so that no new object gets an old one's address.
 */
struct fingerprint {
    int seen, queue; /* on Lua's stack: a set, and a list of the same objects */
    lua_Integer queued;
    uint64_t hash;
    int64_t values_left; /* a state that is large beside the work is not worth the walk */
    bool has_coroutine;  /* whose state is hidden */
};

static void mix(struct fingerprint *print, uint64_t word)
{
    print->hash = scramble(print->hash ^ word);
}

/* Takes the value off the top of the stack. */
static void meet(lua_State *lua, struct fingerprint *print)
{
    print->values_left--;
    const void *address = lua_topointer(lua, -1);
    lua_Number number = lua_type(lua, -1) == LUA_TNUMBER ? lua_tonumber(lua, -1) : lua_toboolean(lua, -1);
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    mix(print, 2 * (uint64_t)lua_type(lua, -1) + (uint64_t)lua_isinteger(lua, -1));
    mix(print, lua_isinteger(lua, -1) ? (uint64_t)lua_tointeger(lua, -1) : bits ^ (uintptr_t)address);
    if (address && lua_rawgetp(lua, print->seen, address) == LUA_TNIL) {
        lua_pushvalue(lua, -2);
        lua_rawsetp(lua, print->seen, address);
        lua_pushvalue(lua, -2);
        lua_rawseti(lua, print->queue, ++print->queued);
    }
    lua_pop(lua, address ? 2 : 1);
}

static void meet_contents(lua_State *lua, struct fingerprint *print, int object)
{
    if (lua_getmetatable(lua, object))
        meet(lua, print);
    switch (lua_type(lua, object)) {
    case LUA_TTABLE:
        for (lua_pushnil(lua); print->values_left > 0 && lua_next(lua, object); meet(lua, print)) {
            meet(lua, print);
            lua_pushvalue(lua, -1);
        }
        break;
    case LUA_TFUNCTION:
        for (int i = 1; lua_getupvalue(lua, object, i); i++)
            meet(lua, print);
        break;
    case LUA_TUSERDATA:
        for (size_t i = 0; i < lua_rawlen(lua, object); i++)
            mix(print, ((const uint8_t *)lua_touserdata(lua, object))[i]);
        break;
    case LUA_TTHREAD: print->has_coroutine = true; break;
    default: break;
    }
}

/* Leaves two tables on the stack. Returns 0 if the state cannot be seen. */
static uint64_t take_fingerprint(lua_State *lua, int function, size_t elements)
{
    luaL_checkstack(lua, LUA_MINSTACK, NULL);
    lua_newtable(lua);
    lua_newtable(lua);
    struct fingerprint print = {
        .seen = lua_gettop(lua) - 1, .queue = lua_gettop(lua), .values_left = (int64_t)elements / 8};
    lua_pushvalue(lua, function);
    meet(lua, &print);
    /* Any string leads to the metatable that all strings have. */
    lua_pushliteral(lua, "");
    meet(lua, &print);
    for (lua_Integer i = 1; i <= print.queued; i++) {
        lua_rawgeti(lua, print.queue, i);
        meet_contents(lua, &print, print.queue + 1);
        lua_settop(lua, print.queue);
    }
    return print.has_coroutine || print.values_left <= 0 ? 0 : print.hash | 1;
}

struct child_share {
    const struct shared_work *work;
    size_t first, end;
    uint64_t fingerprint; /* at the start */
    pid_t copy;           /* -1 if there is none */
    int pipe;
};

/* share, function -> whether the state is unchanged */
static int make_share(lua_State *lua)
{
    const struct child_share *share = lua_touserdata(lua, 1);
    share->work->make(lua, 2, share->work->context, share->first, share->end);
    lua_pushboolean(lua, take_fingerprint(lua, 2, share->work->count) == share->fingerprint);
    return 1;
}

/* Reads or writes all the share's bytes. */
static bool transfer(const struct child_share *share, int pipe, bool writes)
{
    const struct shared_work *work = share->work;
    uint8_t *at = work->place(work->context, share->first), *end = work->place(work->context, share->end);
    for (ssize_t moved = 1; at < end && moved > 0; at += MAX(moved, 0))
        moved = TEMP_FAILURE_RETRY(writes ? write(pipe, at, (size_t)(end - at))
                                          : read(pipe, at, (size_t)(end - at)));
    return at == end;
}

static _Noreturn void run_copy(lua_State *lua, struct child_share *share, int pipe)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(SPARE_SECONDS + (unsigned)(share->work->seconds_each * (double)(share->end - share->first)));
    cores_unpin();
    sandbox_of(lua)->is_copy = true;
    lua_pushcfunction(lua, make_share);
    lua_pushlightuserdata(lua, share);
    lua_pushvalue(lua, share->work->function);
    bool is_valid = lua_pcall(lua, 2, 1, 0) == LUA_OK && lua_toboolean(lua, -1);
    _exit(is_valid && transfer(share, pipe, true) ? 0 : 1);
}

static void start(lua_State *lua, struct child_share *share)
{
    int ends[2] = {-1, -1};
    share->copy = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (share->copy == 0)
        run_copy(lua, share, ends[1]);
    close(ends[1]);
    share->pipe = ends[0];
}

static void stop(const struct child_share *share)
{
    close(share->pipe);
    if (share->copy > 0 && kill(share->copy, SIGKILL) == 0)
        waitpid(share->copy, NULL, 0);
}

/* Nothing here raises a Lua error, which would leave copies running. */
static size_t run_copies(lua_State *lua, const struct shared_work *work, size_t copies, uint64_t fingerprint)
{
    g_autofree struct child_share *shares = g_new(struct child_share, copies);
    size_t done = TRIAL_ELEMENTS, rest = work->count - done;
    for (size_t i = 0; i < copies; i++) {
        shares[i] = (struct child_share){work, done + rest * i / copies, done + rest * (i + 1) / copies,
                                         .fingerprint = fingerprint};
        start(lua, &shares[i]);
    }
    for (const struct child_share *share = shares; share < shares + copies; share++) {
        if (share->first == done && transfer(share, share->pipe, false))
            done = share->end;
        stop(share);
    }
    return done;
}

size_t share_out(lua_State *lua, const struct shared_work *work)
{
    size_t copies = MIN((size_t)omp_get_max_threads(), work->count / LEAST_SHARE);
    if (copies < 2)
        return 0;
    int top = lua_gettop(lua);
    uint64_t before = take_fingerprint(lua, work->function, work->count);
    work->make(lua, work->function, work->context, 0, TRIAL_ELEMENTS);
    bool keeps_no_state = before != 0 && take_fingerprint(lua, work->function, work->count) == before;
    size_t done = keeps_no_state ? run_copies(lua, work, copies, before) : TRIAL_ELEMENTS;
    lua_settop(lua, top);
    return done;
}
