/* An array's first values, from a number, a list, a function, uniform(...) or dataset(...).
 *
 * A filler walks the elements of a view in C order, so the same code fills an array of numbers and one member
 * of an array of structs. An array of structs is filled either a whole struct at a time, from a function or a
 * list, or a member at a time, from anything else. */
#include "base/splitmix.h"
#include "base/text.h"
#include "case/script.h"
#include "case/share_out.h"

#include <math.h>
#include <string.h>

#define UNIFORM "uniform(...)"

struct uniform {
    double low, high;
    uint64_t state;
};

/* It holds copies, since a function that gives values may add arrays, and so move them. */
struct filler {
    struct view view;
    const struct data_type *structure; /* of each element; NULL for a number */
    uint8_t *place;                    /* of the next element */
    uint64_t indices[SHAPE_MAX_RANK];  /* likewise */
    size_t given;                      /* a list may give more than there is room for */
    volatile double *deadline;         /* the script's, which each call of a function puts back */
    double seconds_each;
};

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
    *(struct uniform *)script_new_object(lua, UNIFORM, sizeof uniform, 0) = uniform;
    return 1;
}

static struct filler filler_of(const struct view *view, uint8_t *memory)
{
    return (struct filler){.view = *view, .place = memory + view->address};
}

/* An outline fills only the first elements. */
static size_t elements_to_fill(lua_State *lua, const struct filler *filler)
{
    return MIN(filler->view.count, script_of(lua)->fill_limit);
}

static void advance(struct filler *filler)
{
    const struct view *view = &filler->view;
    filler->given++;
    for (int axis = view->shape.rank - 1; axis >= 0; axis--) {
        if (++filler->indices[axis] < view->shape.extent[axis]) {
            filler->place += view->strides[axis];
            return;
        }
        filler->place -= (view->shape.extent[axis] - 1) * view->strides[axis];
        filler->indices[axis] = 0;
    }
}

static void put_bits(struct filler *filler, uint64_t bits)
{
    /* A copy of a fixed size is one instruction. */
    if (filler->view.type == ELEMENT_F64)
        memcpy(filler->place, &bits, sizeof(double));
    else
        memcpy(filler->place, &bits, element_size(filler->view.type));
    advance(filler);
}

static void put_value(lua_State *lua, void *context);

/* Fills from the list on top of the stack. Lists of structs are flat, or nested as the shape is. */
static void fill_from_list(lua_State *lua, struct filler *filler)
{
    const struct view *view = &filler->view;
    int levels = lua_rawlen(lua, -1) == view->count ? 1 : view->shape.rank;
    script_each(lua, -1, filler->structure ? levels : ALL_LEVELS, put_value, filler);
    if (filler->given != view->count)
        sandbox_raise(lua, "'%s' has %zu elements, but its list has %zu", view->name, view->count,
                      filler->given);
}

/* A member that is an array takes a list, or one number for all its elements. */
static void put_member(lua_State *lua, const struct data_member *member, uint8_t *structure)
{
    struct filler filler = {
        .view = {.name = member->name, .type = member->type->element, .shape = member->shape},
        .structure = member->type->kind == DATA_STRUCT ? member->type : NULL,
        .place = structure + member->offset};
    view_lay_out(&filler.view, member->type->size);
    if (member->shape.rank > 0 && lua_istable(lua, -1))
        fill_from_list(lua, &filler);
    while (filler.given < filler.view.count)
        put_value(lua, &filler);
}

/* The table gives members by name or in order. Those that it leaves out stay zero. */
static void put_struct(lua_State *lua, struct filler *filler)
{
    int table = lua_gettop(lua);
    luaL_checkstack(lua, LUA_MINSTACK, NULL);
    if (!lua_istable(lua, table))
        script_refuse(lua, table, text_format("element %zu of '%s'", filler->given, filler->view.name),
                      "a table of its members");
    for (lua_pushnil(lua); lua_next(lua, table); lua_pop(lua, 1))
        put_member(lua, script_member(lua, table + 1, filler->structure, filler->view.name), filler->place);
    advance(filler);
}

/* Puts the value on top of the stack. */
static void put_value(lua_State *lua, void *context)
{
    struct filler *filler = context;
    if (filler->given >= filler->view.count) {
        filler->given++;
        return;
    }
    if (filler->structure) {
        put_struct(lua, filler);
        return;
    }
    uint64_t bits;
    if (!script_to_element(lua, -1, filler->view.type, &bits))
        bits = script_element(lua, -1, filler->view.type,
                              text_format("element %zu of '%s'", filler->given, filler->view.name));
    put_bits(filler, bits);
}

/* `filler` is at the first element. */
static uint8_t *place_of(void *filler, size_t element)
{
    const struct filler *start = filler;
    if (element < start->view.count)
        return start->place + view_offset(&start->view, element);
    size_t size = start->structure ? start->structure->size : element_size(start->view.type);
    return place_of(filler, element - 1) + size;
}

static void call_for_range(lua_State *lua, int function, void *start, size_t first, size_t end)
{
    struct filler filler = *(const struct filler *)start;
    const struct shape *shape = &filler.view.shape;
    filler.place = place_of(start, first);
    filler.given = first;
    for (int axis = shape->rank; axis-- > 0; first /= shape->extent[axis])
        filler.indices[axis] = first % shape->extent[axis];
    while (filler.given < end) {
        *filler.deadline += filler.seconds_each;
        lua_pushvalue(lua, function);
        for (int axis = 0; axis < shape->rank; axis++)
            lua_pushinteger(lua, (lua_Integer)filler.indices[axis]);
        lua_call(lua, shape->rank, 1);
        put_value(lua, &filler);
        lua_pop(lua, 1);
    }
}

static void fill_from_function(lua_State *lua, int function, struct filler *filler)
{
    struct script *script = script_of(lua);
    size_t end = elements_to_fill(lua, filler);
    size_t values_each = filler->structure ? filler->structure->size / sizeof(float) + 1 : 1;
    script->cut_short |= end < filler->view.count;
    filler->deadline = &script->sandbox.deadline;
    filler->seconds_each = SECONDS_PER_ELEMENT * (double)values_each;
    const struct shared_work work = {function, end, filler->seconds_each, call_for_range, place_of, filler};
    call_for_range(lua, function, filler, share_out(lua, &work), end);
}

static void fill_uniform(lua_State *lua, struct filler *filler, struct uniform *uniform)
{
    enum element_type type = filler->view.type;
    for (size_t end = elements_to_fill(lua, filler); filler->given < end;) {
        double unit = (double)(splitmix64(&uniform->state) >> 11) * 0x1p-53;
        double number = uniform->low + (uniform->high - uniform->low) * unit;
        struct plan_value value = {VALUE_FLOAT, .number = element_is_float(type) ? number : trunc(number)};
        uint64_t bits;
        if (!plan_value_bits(&value, type, &bits))
            sandbox_raise(lua, "uniform(%g, %g, ...) gives %g, which does not fit %s", uniform->low,
                          uniform->high, number, element_name(type));
        put_bits(filler, bits);
    }
}

static void fill_from_dataset(lua_State *lua, int index, struct filler *filler, const struct array_part *part,
                              const struct view *view)
{
    g_autofree uint8_t *values = script_dataset_values(lua, index, part, view, SHAPE_ADVICE);
    size_t size = element_size(view->type);
    for (; filler->given < view->count; advance(filler))
        memcpy(filler->place, values + filler->given * size, size);
}

/* Fills a view at a time from the source at `index`. One uniform(...) runs on from each view to the next. */
static void fill_views(lua_State *lua, int index, const struct array_part *part, void *memory)
{
    const struct uniform *given = luaL_testudata(lua, index, UNIFORM);
    struct uniform uniform = given ? *given : (struct uniform){0};
    for (const struct view *view = part->views; view < part->views + part->view_count; view++) {
        struct filler filler = filler_of(view, memory);
        script_of(lua)->sandbox.deadline += SECONDS_PER_ELEMENT / 100 * (double)view->count;
        if (given) {
            fill_uniform(lua, &filler, &uniform);
        } else if (luaL_testudata(lua, index, DATASET)) {
            fill_from_dataset(lua, index, &filler, part, view);
        } else if (lua_isfunction(lua, index)) {
            fill_from_function(lua, index, &filler);
        } else if (lua_istable(lua, index)) {
            lua_pushvalue(lua, index);
            fill_from_list(lua, &filler);
            lua_pop(lua, 1);
        } else if (lua_type(lua, index) == LUA_TNUMBER) {
            uint64_t bits = script_element(lua, index, view->type, "the array's value");
            for (size_t end = elements_to_fill(lua, &filler); filler.given < end;)
                put_bits(&filler, bits);
        } else {
            script_refuse(lua, index, "the array's first values",
                          "a number, a list, a function, uniform(...), dataset(...) or undefined");
        }
    }
}

static void fill_part(lua_State *lua, int index, const struct array_part *part, void *memory)
{
    bool gives_whole_structs = lua_isfunction(lua, index) || lua_istable(lua, index);
    if (part->type->kind != DATA_STRUCT || !gives_whole_structs) {
        fill_views(lua, index, part, memory);
        return;
    }
    struct filler filler = filler_of(&part->whole, memory);
    filler.structure = part->type;
    script_of(lua)->sandbox.deadline += SECONDS_PER_ELEMENT * (double)lua_rawlen(lua, index);
    if (lua_isfunction(lua, index)) {
        fill_from_function(lua, index, &filler);
        return;
    }
    lua_pushvalue(lua, index);
    fill_from_list(lua, &filler);
    lua_pop(lua, 1);
}

void script_fill(lua_State *lua, int index, const struct array_part *array, void *memory)
{
    script_each_part(lua, index, array, fill_part, memory);
}

const luaL_Reg first_value_functions[] = {{"uniform", call_uniform}, {NULL, NULL}};
