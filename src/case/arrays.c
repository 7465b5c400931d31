/* Arrays, and which of them are compared. */
#include "base/memory.h"
#include "case/script.h"

#include <string.h>

#define UNDEFINED "undefined"

enum { MAX_ARRAYS = 4096 };
/* Where array(NAME, TYPE, SHAPE, INIT) has its arguments on Lua's stack. */
enum { NAME = 1, TYPE, SHAPE, INIT };

unsigned script_array(lua_State *lua, int index, const char *what)
{
    const unsigned *array = luaL_testudata(lua, index, ARRAY_HANDLE);
    if (!array)
        script_refuse(lua, index, what, "what array(...) returned");
    return *array;
}

static struct array_part whole_of(const struct plan_array *array)
{
    struct array_part part = {.type = array->element,
                              .whole = {.name = g_intern_string(array->name), .shape = array->shape},
                              .views = (struct view *)array->views->data,
                              .view_count = array->views->len};
    view_lay_out(&part.whole, array->element->size);
    return part;
}

static void *allocate(lua_State *lua, const struct plan_array *array)
{
    void *values = g_try_malloc0(plan_array_bytes(array));
    script_of(lua)->out_of_room = !values;
    if (!values)
        sandbox_raise(lua, "there is not enough memory for the %s of '%s'; use a smaller size",
                      sandbox_take(lua, g_format_size(plan_array_bytes(array))), array->name);
    return values;
}

static void initialize(lua_State *lua, struct plan_array *array)
{
    array->undefined = luaL_testudata(lua, INIT, UNDEFINED) != NULL;
    if (array->undefined || (lua_isnoneornil(lua, INIT) && !sandbox_unknown(lua)))
        return;
    struct array_part whole = whole_of(array);
    if (array->element->kind == DATA_NUMBER && luaL_testudata(lua, INIT, DATASET)) {
        array->initial = script_dataset_values(lua, INIT, &whole, whole.views, SHAPE_ADVICE);
        return;
    }
    array->initial = allocate(lua, array);
    script_fill(lua, INIT, &whole, array->initial);
}

static const char *check_name(lua_State *lua, const struct plan *plan)
{
    const char *name = script_string(lua, NAME, "the array's name");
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
    double bytes = data_array_bytes(array->element, &array->shape) + (double)script->array_bytes;
    script->out_of_room = bytes > memory;
    if (script->out_of_room)
        sandbox_raise(lua,
                      "with '%s' the arrays take %.4g GB, and this machine has %.3g GB of memory; "
                      "use a smaller size",
                      array->name, bytes * 1e-9, memory * 1e-9);
    array->count = shape_count(&array->shape);
    script->array_bytes += plan_array_bytes(array);
}

/* A member's name, such as "p.x", could also be an array's. */
static void add_views(lua_State *lua, const struct plan *plan, struct plan_array *array)
{
    array->views = data_views(array->element, array->name, &array->shape);
    if (!array->views)
        sandbox_raise(lua, "'%s' and its members have more than %d dimensions together", array->name,
                      SHAPE_MAX_RANK);
    const char *taken = plan_shared_name(plan, array);
    if (taken)
        sandbox_raise(lua, "'%s' would name both an array and a member; give one of them another name",
                      taken);
}

static int call_array(lua_State *lua)
{
    struct plan *plan = script_of(lua)->plan;
    lua_settop(lua, MAX(lua_gettop(lua), INIT));
    const char *name = check_name(lua, plan);
    struct plan_array fresh = {.element = script_data_type(lua, TYPE), .line = sandbox_line(lua)};
    fresh.name = g_strdup(name);
    unsigned index = plan->arrays->len;
    g_array_append_val(plan->arrays, fresh);

    struct plan_array *array = plan_array(plan, index);
    if (lua_isnil(lua, SHAPE) && luaL_testudata(lua, INIT, DATASET))
        array->initial = script_dataset_shape(lua, INIT, array->element, &array->shape);
    else
        array->shape.rank =
            script_counts(lua, SHAPE, "the array's shape", MAX_ELEMENTS, array->shape.extent, SHAPE_MAX_RANK);
    count_elements(lua, array);
    add_views(lua, plan, array);
    if (!array->initial)
        initialize(lua, array);
    *(unsigned *)script_new_object(lua, ARRAY_HANDLE, sizeof index, 1) = index;
    lua_pushvalue(lua, TYPE);
    lua_setiuservalue(lua, -2, 1);
    return 1;
}

/* The member at a path such as "pos.x". */
static struct array_part member_at(lua_State *lua, struct array_part part, const char *path)
{
    size_t length = strcspn(path, ".");
    lua_pushlstring(lua, path, length);
    part = script_member_part(lua, lua_gettop(lua), &part);
    lua_pop(lua, 1);
    return path[length] ? member_at(lua, part, path + length + 1) : part;
}

/* compare(ARRAY [, MEMBER...], ...) */
static int call_compare(lua_State *lua)
{
    struct plan *plan = script_of(lua)->plan;
    struct array_part array = {0};
    for (int i = 1, count = MAX(lua_gettop(lua), 1); i <= count; i++) {
        bool is_member = lua_type(lua, i) == LUA_TSTRING && array.type && array.type->kind == DATA_STRUCT;
        if (!is_member)
            array = whole_of(plan_array(plan, script_array(lua, i, "each argument of compare")));
        if (!is_member && lua_type(lua, i + 1) == LUA_TSTRING)
            continue;
        struct array_part part = is_member ? member_at(lua, array, lua_tostring(lua, i)) : array;
        for (size_t j = 0; j < part.view_count; j++)
            part.views[j].compared = COMPARED_ALWAYS;
    }
    plan->has_compare = true;
    return 0;
}

static void expect_part(lua_State *lua, int index, const struct array_part *part, G_GNUC_UNUSED void *context)
{
    if (!luaL_testudata(lua, index, DATASET))
        script_refuse(lua, index, "the second argument of expect", "dataset(FILE, PATH)");
    for (struct view *view = part->views; view < part->views + part->view_count; view++) {
        if (view->expected)
            sandbox_raise(lua, "'%s' is expected twice; expect is about its values at the end of the run",
                          view->name);
        view->expected = script_dataset_values(lua, index, part, view, "was it made with other sizes?");
        view->compared = COMPARED_ALWAYS;
    }
}

static int call_expect(lua_State *lua)
{
    struct plan_array *array =
        plan_array(script_of(lua)->plan, script_array(lua, 1, "the first argument of expect"));
    struct array_part whole = whole_of(array);
    script_each_part(lua, 2, &whole, expect_part, NULL);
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
        lua_getiuservalue(lua, 1, 1);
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
    script_new_object(lua, UNDEFINED, 0, 0);
    lua_setglobal(lua, UNDEFINED);
}

const luaL_Reg array_functions[] = {
    {"array", call_array}, {"compare", call_compare}, {"expect", call_expect}, {NULL, NULL}};
