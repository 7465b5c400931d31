/* The type of an array of structs, as a script states it.
 *
 *   type:   "f64" | {member, ... [, size = BYTES]}
 *   member: {NAME, type [, SHAPE] [, offset = BYTES]}
 */
#include "base/text.h"
#include "case/script.h"

#include <string.h>

enum { MAX_DEPTH = 16, MAX_MEMBERS = 4096 };
enum { NAME = 1, TYPE, SHAPE };

#define MEMBER_EXAMPLE "{\"x\", \"f64\"} or {\"v\", \"f32\", 3}"

struct type_reader {
    lua_State *lua;
    GPtrArray *pool;
    int depth, members; /* so far, nested ones included */
};

static const struct data_type *read_type(struct type_reader *reader, int index);

/* Refuses all keys but `option` and those of a list of up to `length`. */
static void check_keys(lua_State *lua, int index, lua_Integer length, const char *option, const char *what)
{
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1)) {
        bool is_listed =
            lua_isinteger(lua, -2) && lua_tointeger(lua, -2) >= 1 && lua_tointeger(lua, -2) <= length;
        bool is_option = lua_type(lua, -2) == LUA_TSTRING && g_str_equal(lua_tostring(lua, -2), option);
        if (!is_listed && !is_option)
            sandbox_raise(lua, "%s has no field '%s'; list the members in order, as " MEMBER_EXAMPLE, what,
                          luaL_tolstring(lua, -2, NULL));
    }
}

/* The option's value, which must be at least `least`, or else `usual`. */
static size_t read_bytes(lua_State *lua, int index, const char *option, size_t least, size_t usual)
{
    size_t bytes = usual;
    if (lua_getfield(lua, index, option) != LUA_TNIL)
        bytes = script_count(lua, -1, option, least, MAX_ELEMENTS);
    lua_pop(lua, 1);
    return bytes;
}

static void read_member(struct type_reader *reader, struct data_type *structure, int index)
{
    lua_State *lua = reader->lua;
    if (!lua_istable(lua, index))
        script_refuse(lua, index, "a member of the type", "a list such as " MEMBER_EXAMPLE);
    if (++reader->members > MAX_MEMBERS)
        sandbox_raise(lua, "a type may have %d members at most; make some of them arrays", MAX_MEMBERS);
    check_keys(lua, index, SHAPE, "offset", "a member");
    for (int part = NAME; part <= SHAPE; part++)
        lua_rawgeti(lua, index, part);
    struct data_member member = {.name =
                                     g_intern_string(script_string(lua, index + NAME, "a member's name"))};
    if (strpbrk(member.name, "./") || !g_utf8_validate(member.name, -1, NULL))
        sandbox_raise(lua, "a member's name must be UTF-8 and hold no '.' or '/'; nest a type for \"pos.x\"");
    if (data_find_member(structure, member.name))
        sandbox_raise(lua, "the type has two members '%s'", member.name);
    member.type = read_type(reader, index + TYPE);
    if (!lua_isnil(lua, index + SHAPE))
        member.shape.rank = script_counts(lua, index + SHAPE, "a member's shape", MAX_ELEMENTS,
                                          member.shape.extent, SHAPE_MAX_RANK);
    if (data_array_bytes(member.type, &member.shape) > (double)MAX_ELEMENTS)
        sandbox_raise(lua, "the member '%s' is too large", member.name);
    member.offset = read_bytes(lua, index, "offset", data_next_offset(structure, 1),
                               data_next_offset(structure, member.type->align));
    data_add_member(structure, member);
}

static const struct data_type *read_type(struct type_reader *reader, int index)
{
    lua_State *lua = reader->lua;
    if (!lua_istable(lua, index))
        return data_number(reader->pool, script_type(lua, index));
    if (++reader->depth > MAX_DEPTH)
        sandbox_raise(lua, "types may be nested %d deep at most", MAX_DEPTH);
    luaL_checkstack(lua, LUA_MINSTACK, NULL);
    lua_Integer length = (lua_Integer)lua_rawlen(lua, index);
    check_keys(lua, index, length, "size", "a type");
    if (length == 0)
        sandbox_raise(lua, "a type needs a member, such as " MEMBER_EXAMPLE);
    struct data_type *structure = data_struct(reader->pool);
    for (lua_Integer i = 1, top = lua_gettop(lua); i <= length; i++) {
        lua_rawgeti(lua, index, i);
        read_member(reader, structure, lua_gettop(lua));
        lua_settop(lua, (int)top);
    }
    structure->size = read_bytes(lua, index, "size", data_next_offset(structure, 1), structure->size);
    reader->depth--;
    return structure;
}

const struct data_type *script_data_type(lua_State *lua, int index)
{
    struct type_reader reader = {lua, .pool = script_of(lua)->plan->types};
    return read_type(&reader, lua_absindex(lua, index));
}

const struct data_member *script_member(lua_State *lua, int key, const struct data_type *structure,
                                        const char *owner)
{
    const GArray *members = structure->members;
    lua_Integer place = lua_isinteger(lua, key) ? lua_tointeger(lua, key) : 0;
    if (place >= 1 && place <= members->len)
        return &g_array_index(members, struct data_member, place - 1);
    const struct data_member *member =
        lua_type(lua, key) == LUA_TSTRING ? data_find_member(structure, lua_tostring(lua, key)) : NULL;
    if (member)
        return member;
    GPtrArray *names = g_ptr_array_new();
    for (unsigned i = 0; i < members->len; i++)
        g_ptr_array_add(names, (char *)g_array_index(members, struct data_member, i).name);
    const char *known = text_first_few(names, names->len, 8);
    g_ptr_array_unref(names);
    sandbox_raise(lua, "'%s' has no member '%s'; it has %s", owner, luaL_tolstring(lua, key, NULL), known);
}

/* The views of a struct's member follow one another among the struct's, and begin with its name. */
struct array_part script_member_part(lua_State *lua, int key, const struct array_part *whole)
{
    if (whole->type->kind != DATA_STRUCT)
        sandbox_raise(lua, "'%s' holds numbers, which have no members", whole->whole.name);
    const struct data_member *member = script_member(lua, key, whole->type, whole->whole.name);
    struct array_part part = {.type = member->type};
    data_member_view(&whole->whole, member, &part.whole);
    size_t length = strlen(part.whole.name);
    for (struct view *view = whole->views; view < whole->views + whole->view_count; view++) {
        bool is_within = strncmp(view->name, part.whole.name, length) == 0 &&
                         (view->name[length] == '.' || view->name[length] == '\0');
        if (is_within && part.view_count++ == 0)
            part.views = view;
    }
    return part;
}

static bool names_members(lua_State *lua, int index, const struct array_part *part)
{
    return part->type->kind == DATA_STRUCT && lua_istable(lua, index) && lua_rawlen(lua, index) == 0;
}

/* The members are taken in the type's order, since that of a table's keys changes from run to run. */
void script_each_part(lua_State *lua, int index, const struct array_part *part, part_visitor *visit,
                      void *context)
{
    if (!names_members(lua, index, part)) {
        visit(lua, index, part, context);
        return;
    }
    luaL_checkstack(lua, LUA_MINSTACK, NULL);
    int top = lua_gettop(lua);
    for (lua_pushnil(lua); lua_next(lua, index); lua_pop(lua, 1)) {
        script_string(lua, top + 1, "a member's name");
        script_member(lua, top + 1, part->type, part->whole.name);
    }
    for (unsigned i = 0; i < part->type->members->len; i++) {
        lua_pushstring(lua, g_array_index(part->type->members, struct data_member, i).name);
        struct array_part member = script_member_part(lua, top + 1, part);
        if (lua_rawget(lua, index) != LUA_TNIL)
            script_each_part(lua, top + 1, &member, visit, context);
        lua_settop(lua, top);
    }
}
