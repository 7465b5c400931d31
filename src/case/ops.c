/* The functions that record an operation: launch, constant, copy, fill, step. */
#include "case/script.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_OPS = 5000000,
    MAX_RECORDED_MIB = 1024,
    MAX_BLOCK_DEPTH = 64,
    MAX_GRID_HEIGHT = 65535,
    MAX_SHARED_BYTES = 227 * 1024,
    TILE_WIDTH = 16,
    BYTES_PER_RECORD = 400, /* a launch's or a constant's own lists */
};

#define SECONDS_PER_OP 1e-5
#define SHAPE_EXAMPLE "{threads = N} or {grid = G, block = B}"

static void add_op(lua_State *lua, struct plan_op op)
{
    struct script *script = script_of(lua);
    if (script->plan->ops->len == MAX_OPS)
        sandbox_raise(lua, "a plan may hold %d operations at most; use fewer steps, or is this loop endless?",
                      MAX_OPS);
    op.line = sandbox_line(lua);
    g_array_append_val(script->plan->ops, op);
    script->sandbox.deadline += SECONDS_PER_OP;
}

static void count_recorded(lua_State *lua, size_t bytes)
{
    struct script *script = script_of(lua);
    script->recorded_bytes += bytes;
    if (script->recorded_bytes > (size_t)MAX_RECORDED_MIB << 20)
        sandbox_raise(lua, "the plan's arguments and constants take more than %d MiB; use fewer steps",
                      MAX_RECORDED_MIB);
}

static unsigned intern(GPtrArray *names, const char *name)
{
    unsigned index;
    if (g_ptr_array_find_with_equal_func(names, name, g_str_equal, &index))
        return index;
    g_ptr_array_add(names, g_strdup(name));
    return names->len - 1;
}

static void check_shape_keys(lua_State *lua, int index)
{
    static const char *const keys[] = {"threads", "grid", "block", "shared", NULL};
    if (!lua_istable(lua, index))
        script_refuse(lua, index, "the launch's shape", SHAPE_EXAMPLE);
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1))
        if (lua_type(lua, -2) != LUA_TSTRING || !g_strv_contains(keys, lua_tostring(lua, -2)))
            sandbox_raise(lua,
                          "a launch's shape has no field '%s': write " SHAPE_EXAMPLE
                          ", and shared = BYTES if needed",
                          luaL_tolstring(lua, -2, NULL));
}

/* Returns how many of the three were given; the rest stay as they are. */
static int read_extents(lua_State *lua, int index, const char *key, uint64_t most, uint64_t extents[3])
{
    int rank = lua_getfield(lua, index, key) == LUA_TNIL ? 0 : script_counts(lua, -1, key, most, extents, 3);
    lua_pop(lua, 1);
    return rank;
}

static void choose_block(struct script *script, int rank, uint64_t block[3])
{
    unsigned tpb = script->settings->arithmetic.tpb;
    script->plan->reads_tpb = true;
    block[0] = rank == 1 ? tpb : MIN(tpb, TILE_WIDTH);
    block[1] = tpb / block[0];
}

static void check_limits(lua_State *lua, const uint64_t grid[3], const uint64_t block[3])
{
    if (block[0] * block[1] * block[2] > MAX_TPB || block[2] > MAX_BLOCK_DEPTH)
        sandbox_raise(lua,
                      "a block of %" PRIu64 " x %" PRIu64 " x %" PRIu64
                      " threads is too large: CUDA allows %d in all, and %d along z",
                      block[0], block[1], block[2], MAX_TPB, MAX_BLOCK_DEPTH);
    if (grid[0] > INT32_MAX || grid[1] > MAX_GRID_HEIGHT || grid[2] > MAX_GRID_HEIGHT)
        sandbox_raise(lua,
                      "a grid of %" PRIu64 " x %" PRIu64 " x %" PRIu64
                      " blocks is too large: CUDA allows %d along x, and %d along y and z",
                      grid[0], grid[1], grid[2], INT32_MAX, MAX_GRID_HEIGHT);
}

static void read_shape(lua_State *lua, int index, struct plan_launch *launch)
{
    uint64_t threads[] = {1, 1, 1}, grid[] = {1, 1, 1}, block[] = {1, 1, 1};
    check_shape_keys(lua, index);
    int rank = read_extents(lua, index, "threads", INT64_MAX, threads);
    bool has_grid = read_extents(lua, index, "grid", INT32_MAX, grid);
    bool has_block = read_extents(lua, index, "block", MAX_TPB, block);
    if (rank ? has_grid : !has_grid || !has_block)
        sandbox_raise(lua, "the launch's shape must be either " SHAPE_EXAMPLE);
    if (!has_block)
        choose_block(script_of(lua), rank, block);
    for (int axis = 0; !has_grid && axis < 3; axis++)
        grid[axis] = (threads[axis] + block[axis] - 1) / block[axis];
    check_limits(lua, grid, block);
    for (int axis = 0; axis < 3; axis++) {
        launch->grid[axis] = (unsigned)grid[axis];
        launch->block[axis] = (unsigned)block[axis];
    }
    if (lua_getfield(lua, index, "shared") != LUA_TNIL)
        launch->shared_bytes = (unsigned)script_count(lua, -1, "shared", 0, MAX_SHARED_BYTES);
    lua_pop(lua, 1);
}

enum { FIRST_ARGUMENT = 3 };

static void make_key(lua_State *lua, const struct plan_launch *launch, GByteArray *key)
{
    g_byte_array_set_size(key, 0);
    g_byte_array_append(key, (const guint8 *)launch, offsetof(struct plan_launch, line));
    for (int index = FIRST_ARGUMENT; index <= lua_gettop(lua); index++)
        if (!script_value_key(lua, index, key))
            script_refuse(
                lua, index,
                lua_pushfstring(lua, "argument %d of %s", index - FIRST_ARGUMENT + 1, lua_tostring(lua, 1)),
                "a number, an array or struct{...}");
}

static struct plan_launch *record_launch(lua_State *lua, const struct plan_launch *shape)
{
    struct script *script = script_of(lua);
    count_recorded(lua, BYTES_PER_RECORD + 3 * (size_t)script->key->len);
    struct plan_launch *launch = g_memdup2(shape, sizeof *shape);
    launch->line = sandbox_line(lua);
    launch->arguments = plan_values_new();
    launch->parameters = g_byte_array_new();
    launch->pointers = g_array_new(false, false, sizeof(struct plan_pointer));
    g_ptr_array_add(script->plan->launches, launch);
    g_hash_table_insert(script->launches, g_bytes_new(script->key->data, script->key->len), launch);
    for (int index = FIRST_ARGUMENT; index <= lua_gettop(lua); index++)
        script_add_value(lua, index, launch->arguments);
    return launch;
}

static int call_launch(lua_State *lua)
{
    struct script *script = script_of(lua);
    struct plan_launch shape = {0};
    const char *kernel = script_string(lua, 1, "the kernel's name");
    read_shape(lua, 2, &shape);
    shape.kernel = intern(script->plan->kernels, kernel);
    make_key(lua, &shape, script->key);

    GBytes *key = g_bytes_new_static(script->key->data, script->key->len);
    const struct plan_launch *launch = g_hash_table_lookup(script->launches, key);
    g_bytes_unref(key);
    add_op(lua, (struct plan_op){PLAN_LAUNCH, .launch = launch ? launch : record_launch(lua, &shape)});
    return 0;
}

static void add_constant_value(lua_State *lua, void *values)
{
    GByteArray *key = g_byte_array_set_size(script_of(lua)->key, 0);
    if (luaL_testudata(lua, -1, ARRAY_HANDLE) || !script_value_key(lua, -1, key))
        script_refuse(lua, lua_gettop(lua), "a constant's value", "a number, struct{...} or a list of them");
    count_recorded(lua, 2 * (size_t)key->len);
    script_add_value(lua, -1, values);
}

static int call_constant(lua_State *lua)
{
    struct plan *plan = script_of(lua)->plan;
    unsigned variable = intern(plan->variables, script_string(lua, 1, "the variable's name"));
    if (lua_gettop(lua) != 2)
        sandbox_raise(lua, "constant takes a name and one number or list, as in constant(\"w\", {1, 2})");
    count_recorded(lua, BYTES_PER_RECORD);
    struct plan_constant *constant = g_new(struct plan_constant, 1);
    *constant = (struct plan_constant){variable, sandbox_line(lua), plan_values_new(), g_byte_array_new()};
    g_ptr_array_add(plan->constants, constant);
    script_each(lua, 2, ALL_LEVELS, add_constant_value, constant->values);
    if (constant->values->len == 0)
        sandbox_raise(lua, "the list of values is empty");
    add_op(lua, (struct plan_op){PLAN_CONSTANT, .constant = constant});
    return 0;
}

static int call_copy(lua_State *lua)
{
    const struct plan *plan = script_of(lua)->plan;
    unsigned to = script_array(lua, 1, "the target of copy"),
             from = script_array(lua, 2, "the source of copy");
    const struct plan_array *target = plan_array(plan, to), *source = plan_array(plan, from);
    if (!data_equal(target->element, source->element) || target->count != source->count)
        sandbox_raise(lua, "copy needs arrays of one type and size, but '%s' holds %zu %s and '%s' %zu %s",
                      target->name, target->count, data_name(target->element), source->name, source->count,
                      data_name(source->element));
    plan_array(plan, to)->may_be_written = true;
    if (to != from)
        add_op(lua, (struct plan_op){PLAN_COPY, .copy = {to, from}});
    return 0;
}

static int call_fill(lua_State *lua)
{
    unsigned array = script_array(lua, 1, "the target of fill");
    const struct data_type *type = plan_array(script_of(lua)->plan, array)->element;
    bool is_struct = type->kind == DATA_STRUCT;
    uint64_t bits = script_element(lua, 2, is_struct ? ELEMENT_F64 : type->element, "the value of fill");
    if (is_struct && bits != 0)
        sandbox_raise(lua,
                      "an array of structs can only be filled with 0; copy other values from a second array");
    add_op(lua, (struct plan_op){PLAN_FILL, .fill = {array, bits}});
    return 0;
}

/* Time loops name the same few lists again and again. */
static const GArray *intern_sample(GPtrArray *samples, const unsigned *arrays, unsigned count)
{
    for (unsigned i = 0; i < samples->len; i++) {
        const GArray *known = samples->pdata[i];
        if (known->len == count && (count == 0 || memcmp(known->data, arrays, count * sizeof *arrays) == 0))
            return known;
    }
    GArray *sample = g_array_append_vals(g_array_new(false, false, sizeof *arrays), arrays, count);
    g_ptr_array_add(samples, sample);
    return sample;
}

static int call_step(lua_State *lua)
{
    struct plan *plan = script_of(lua)->plan;
    unsigned count = (unsigned)lua_gettop(lua);
    for (unsigned i = 1; i <= count; i++)
        script_array(lua, (int)i, "each argument of step");
    unsigned *arrays = lua_newuserdatauv(lua, count * sizeof *arrays, 0);
    for (unsigned i = 0; i < count; i++)
        arrays[i] = *(const unsigned *)lua_touserdata(lua, (int)i + 1);
    add_op(lua, (struct plan_op){PLAN_STEP, .step = intern_sample(plan->samples, arrays, count)});
    plan->steps++;
    return 0;
}

const luaL_Reg op_functions[] = {{"launch", call_launch}, {"constant", call_constant}, {"copy", call_copy},
                                 {"fill", call_fill},     {"step", call_step},         {NULL, NULL}};
