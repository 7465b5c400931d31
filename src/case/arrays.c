/* Arrays, and where their values come from. */
#include "base/memory.h"
#include "base/text.h"
#include "case/files.h"
#include "case/script.h"
#include "io/h5.h"
#include "splitmix.h"

#include <math.h>
#include <string.h>

#define UNIFORM "uniform(...)"
#define DATASET "dataset(...)"
#define UNDEFINED "undefined"
#define SECONDS_PER_ELEMENT 1e-5
#define MAX_ELEMENTS (UINT64_C(1) << 40)

enum { MAX_ARRAYS = 4096 };
/* Where array(NAME, TYPE, SHAPE, INIT) has its first values on Lua's stack. */
enum { INIT = 4 };

struct uniform {
    double low, high;
    uint64_t seed;
};

unsigned script_array(lua_State *lua, int index, const char *what)
{
    const unsigned *array = luaL_testudata(lua, index, ARRAY_HANDLE);
    if (!array)
        script_refuse(lua, index, what, "what array(...) returned");
    return *array;
}

static void *new_object(lua_State *lua, const char *kind, size_t size, int strings)
{
    void *object = lua_newuserdatauv(lua, size, strings);
    luaL_newmetatable(lua, kind);
    lua_setmetatable(lua, -2);
    return object;
}

static double finite_number(lua_State *lua, int index, const char *what)
{
    if (lua_type(lua, index) != LUA_TNUMBER || !isfinite(lua_tonumber(lua, index)))
        script_refuse(lua, index, what, "a finite number");
    return lua_tonumber(lua, index);
}

static int call_uniform(lua_State *lua)
{
    struct uniform uniform = {finite_number(lua, 1, "LO of uniform(LO, HI, SEED)"),
                              finite_number(lua, 2, "HI of uniform(LO, HI, SEED)"),
                              script_element(lua, 3, ELEMENT_U64, "SEED of uniform(LO, HI, SEED)")};
    *(struct uniform *)new_object(lua, UNIFORM, sizeof uniform, 0) = uniform;
    return 1;
}

static int call_dataset(lua_State *lua)
{
    const char *file = script_string(lua, 1, "FILE of dataset(FILE, PATH)");
    script_string(lua, 2, "PATH of dataset(FILE, PATH)");
    new_object(lua, DATASET, 0, 2);
    sandbox_take(lua, path_beside(script_of(lua)->plan->case_path, file));
    lua_setiuservalue(lua, -2, 1);
    lua_pushvalue(lua, 2);
    lua_setiuservalue(lua, -2, 2);
    return 1;
}

/* Another rank is a reshaping. Other extents at the same rank are most likely a transpose. */
static bool shapes_agree(const struct shape *a, const struct shape *b)
{
    return a->rank == b->rank ? memcmp(a->extent, b->extent, (size_t)a->rank * sizeof *a->extent) == 0
                              : shape_count(a) == shape_count(b);
}

/* Leaves the values in *values, which the plan owns. An array of rank 0 takes the dataset's shape. */
static void read_dataset(lua_State *lua, int index, struct plan_array *array, void **values)
{
    GError *error = NULL;
    struct shape shape;
    lua_getiuservalue(lua, index, 1);
    lua_getiuservalue(lua, index, 2);
    const char *file = lua_tostring(lua, -2), *path = lua_tostring(lua, -1);
    /* What the reading may take is known only afterwards. */
    struct sandbox *sandbox = sandbox_of(lua);
    double deadline = sandbox->deadline;
    sandbox->deadline = INFINITY;
    *values = h5_read_array(file, path, array->type, &shape, &error);
    sandbox->deadline = deadline + (error ? 0 : SECONDS_PER_ELEMENT * (double)shape_count(&shape));
    if (error)
        sandbox_raise_error(lua, error);
    if (shape_count(&shape) == 0)
        sandbox_raise(lua, "%s in %s has no elements", path, file);
    if (array->shape.rank == 0)
        array->shape = shape;
    if (!shapes_agree(&shape, &array->shape))
        sandbox_raise(lua, "'%s' is %s, but %s in %s is %s; %s", array->name,
                      text_shape(array->shape.rank, array->shape.extent), path, file,
                      text_shape(shape.rank, shape.extent),
                      shape_count(&shape) == array->count
                          ? "shapes are in C order, so is one of them transposed?"
                      : values == &array->initial ? "give nil as the shape to take the dataset's"
                                                  : "was it made with other sizes?");
}

static void *allocate(lua_State *lua, const struct plan_array *array)
{
    void *values = g_try_malloc(plan_array_bytes(array));
    script_of(lua)->out_of_room = !values;
    if (!values)
        sandbox_raise(lua, "there is not enough memory for the %s of '%s'; use a smaller size",
                      sandbox_take(lua, g_format_size(plan_array_bytes(array))), array->name);
    return values;
}

/* Fills an array's values in C order. */
struct filler {
    struct plan_array array; /* a copy: a function that gives values may add arrays, and so move them */
    size_t next, end;
};

static void put(struct filler *filler, uint64_t bits)
{
    size_t size = element_size(filler->array.type);
    if (filler->next < filler->array.count)
        memcpy((char *)filler->array.initial + size * filler->next, &bits, size);
    filler->next++;
}

static void put_top(lua_State *lua, void *context)
{
    struct filler *filler = context;
    uint64_t bits;
    if (!script_to_element(lua, -1, filler->array.type, &bits)) {
        int value = lua_gettop(lua);
        const char *what =
            lua_pushfstring(lua, "element %I of '%s'", (lua_Integer)filler->next, filler->array.name);
        bits = script_element(lua, value, filler->array.type, what);
    }
    put(filler, bits);
}

static void fill_from_function(lua_State *lua, struct filler *filler)
{
    const struct shape *shape = &filler->array.shape;
    uint64_t at[SHAPE_MAX_RANK] = {0};
    while (filler->next < filler->end) {
        script_of(lua)->sandbox.deadline += SECONDS_PER_ELEMENT;
        lua_pushvalue(lua, INIT);
        for (int axis = 0; axis < shape->rank; axis++)
            lua_pushinteger(lua, (lua_Integer)at[axis]);
        lua_call(lua, shape->rank, 1);
        put_top(lua, filler);
        lua_pop(lua, 1);
        for (int axis = shape->rank - 1; axis >= 0 && ++at[axis] == shape->extent[axis]; axis--)
            at[axis] = 0;
    }
}

static void fill_uniform(lua_State *lua, struct filler *filler, struct uniform uniform)
{
    enum element_type type = filler->array.type;
    while (filler->next < filler->end) {
        double unit = (double)(splitmix64(&uniform.seed) >> 11) * 0x1p-53;
        double number = uniform.low + (uniform.high - uniform.low) * unit;
        struct plan_value value = {VALUE_FLOAT, .number = element_is_float(type) ? number : trunc(number)};
        uint64_t bits;
        if (!plan_value_bits(&value, type, &bits))
            sandbox_raise(lua, "uniform(%g, %g, ...) gives %g, which does not fit %s", uniform.low,
                          uniform.high, number, element_name(type));
        put(filler, bits);
    }
}

static void initialize(lua_State *lua, struct plan_array *array)
{
    const struct uniform *uniform = luaL_testudata(lua, INIT, UNIFORM);
    array->undefined = luaL_testudata(lua, INIT, UNDEFINED) != NULL;
    if (array->undefined || (lua_isnoneornil(lua, INIT) && !sandbox_unknown(lua)))
        return;
    array->initial = allocate(lua, array);
    struct script *script = script_of(lua);
    struct filler filler = {*array, 0, MIN(array->count, script->fill_limit)};
    if (lua_isfunction(lua, INIT)) {
        script->cut_short |= filler.end < array->count;
        fill_from_function(lua, &filler);
        return;
    }
    script->sandbox.deadline += SECONDS_PER_ELEMENT / 100 * (double)array->count;
    if (uniform) {
        fill_uniform(lua, &filler, *uniform);
    } else if (lua_istable(lua, INIT)) {
        script_each(lua, INIT, put_top, &filler);
        if (filler.next != array->count)
            sandbox_raise(lua, "'%s' has %zu elements, but its list has %zu", array->name, array->count,
                          filler.next);
    } else if (lua_type(lua, INIT) == LUA_TNUMBER) {
        uint64_t bits = script_element(lua, INIT, array->type, "the array's value");
        while (filler.next < filler.end)
            put(&filler, bits);
    } else {
        script_refuse(lua, INIT, "the array's first values",
                      "a number, a list, a function, uniform(...), dataset(...) or undefined");
    }
}

static const char *check_name(lua_State *lua, const struct plan *plan)
{
    const char *name = script_string(lua, 1, "the array's name");
    if (strchr(name, '/') || g_str_equal(name, ".") || !g_utf8_validate(name, -1, NULL))
        sandbox_raise(lua, "an array's name becomes an HDF5 name, so it must be UTF-8 and hold no '/'");
    if (plan->arrays->len == MAX_ARRAYS)
        sandbox_raise(lua, "a case may have %d arrays at most; make them before the time loop", MAX_ARRAYS);
    for (unsigned i = 0; i < plan->arrays->len; i++)
        if (g_str_equal(plan_array(plan, i)->name, name))
            sandbox_raise(lua, "there is already an array '%s', from line %d; give this one another name",
                          name, plan_array(plan, i)->line);
    return name;
}

/* Even a run on the GPU alone brings every array to the host. */
static void count_elements(lua_State *lua, struct plan_array *array)
{
    struct script *script = script_of(lua);
    double memory = memory_resident_limit();
    double bytes = (double)element_size(array->type);
    for (int axis = 0; axis < array->shape.rank; axis++)
        bytes *= (double)array->shape.extent[axis];
    bytes += (double)script->array_bytes;
    script->out_of_room = bytes > memory;
    if (script->out_of_room)
        sandbox_raise(lua,
                      "with '%s' the arrays take %.4g GB, and this machine has %.3g GB of memory; "
                      "use a smaller size",
                      array->name, bytes * 1e-9, memory * 1e-9);
    array->count = shape_count(&array->shape);
    script->array_bytes += plan_array_bytes(array);
}

static int call_array(lua_State *lua)
{
    struct plan *plan = script_of(lua)->plan;
    lua_settop(lua, MAX(lua_gettop(lua), INIT));
    const char *name = check_name(lua, plan);
    struct plan_array fresh = {.type = script_type(lua, 2), .line = sandbox_line(lua)};
    fresh.name = g_strdup(name);
    unsigned index = plan->arrays->len;
    g_array_append_val(plan->arrays, fresh);

    struct plan_array *array = plan_array(plan, index);
    bool from_dataset = luaL_testudata(lua, INIT, DATASET);
    if (!from_dataset || !lua_isnil(lua, 3)) {
        array->shape.rank =
            script_counts(lua, 3, "the array's shape", MAX_ELEMENTS, array->shape.extent, SHAPE_MAX_RANK);
        count_elements(lua, array);
    }
    if (from_dataset)
        read_dataset(lua, INIT, array, &array->initial);
    else
        initialize(lua, array);
    if (from_dataset && array->count == 0)
        count_elements(lua, array);
    *(unsigned *)new_object(lua, ARRAY_HANDLE, sizeof index, 0) = index;
    return 1;
}

static int call_compare(lua_State *lua)
{
    struct plan *plan = script_of(lua)->plan;
    for (int i = 1; i <= MAX(lua_gettop(lua), 1); i++)
        plan_array(plan, script_array(lua, i, "each argument of compare"))->compared = true;
    plan->has_compare = true;
    return 0;
}

static int call_expect(lua_State *lua)
{
    struct plan_array *array =
        plan_array(script_of(lua)->plan, script_array(lua, 1, "the first argument of expect"));
    if (!luaL_testudata(lua, 2, DATASET))
        script_refuse(lua, 2, "the second argument of expect", "dataset(FILE, PATH)");
    if (array->expected)
        sandbox_raise(lua, "'%s' is expected twice; expect is about its values at the end of the run",
                      array->name);
    read_dataset(lua, 2, array, &array->expected);
    return 0;
}

static _Noreturn int refuse_access(lua_State *lua)
{
    sandbox_raise(lua, "an array has only .shape, .size, .name and .type: the script never sees device data. "
                       "Give its values as the fourth argument of array");
}

static int read_field(lua_State *lua)
{
    const struct plan_array *array = plan_array(script_of(lua)->plan, script_array(lua, 1, "the array"));
    const char *field = luaL_tolstring(lua, 2, NULL);
    if (g_str_equal(field, "size")) {
        lua_pushinteger(lua, (lua_Integer)array->count);
    } else if (g_str_equal(field, "name")) {
        lua_pushstring(lua, array->name);
    } else if (g_str_equal(field, "type")) {
        lua_pushstring(lua, element_name(array->type));
    } else if (g_str_equal(field, "shape")) {
        lua_newtable(lua);
        for (int axis = 0; axis < array->shape.rank; axis++) {
            lua_pushinteger(lua, (lua_Integer)array->shape.extent[axis]);
            lua_rawseti(lua, -2, axis + 1);
        }
    } else {
        refuse_access(lua);
    }
    return 1;
}

void script_add_array_types(lua_State *lua)
{
    static const luaL_Reg access[] = {{"__index", read_field}, {"__newindex", refuse_access}, {NULL, NULL}};
    luaL_newmetatable(lua, ARRAY_HANDLE);
    luaL_setfuncs(lua, access, 0);
    lua_pop(lua, 1);
    new_object(lua, UNDEFINED, 0, 0);
    lua_setglobal(lua, UNDEFINED);
}

const luaL_Reg array_functions[] = {{"array", call_array},     {"uniform", call_uniform},
                                    {"dataset", call_dataset}, {"compare", call_compare},
                                    {"expect", call_expect},   {NULL, NULL}};
