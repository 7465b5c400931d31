/* Checks of what a script passes to its functions. */
#include "case/script.h"

#include <math.h>
#include <string.h>

enum { MAX_LIST_DEPTH = 16 };

struct script *script_of(lua_State *lua)
{
    return (struct script *)sandbox_of(lua);
}

/* "2.5", "nil", "the array 'u'". The text stays on the stack. */
static const char *describe(lua_State *lua, int index)
{
    const unsigned *array = luaL_testudata(lua, index, ARRAY_HANDLE);
    if (array)
        return lua_pushfstring(lua, "the array '%s'", plan_array(script_of(lua)->plan, *array)->name);
    switch (lua_type(lua, index)) {
    case LUA_TNONE: return "missing";
    case LUA_TSTRING: return lua_pushfstring(lua, "the string '%s'", lua_tostring(lua, index));
    case LUA_TTABLE: return "a table";
    case LUA_TFUNCTION: return "a function";
    case LUA_TUSERDATA: luaL_getmetafield(lua, index, "__name"); return lua_tostring(lua, -1);
    default: return luaL_tolstring(lua, index, NULL);
    }
}

void script_refuse(lua_State *lua, int index, const char *what, const char *wanted)
{
    sandbox_raise(lua, "%s must be %s, but is %s", what, wanted, describe(lua, index));
}

const char *script_string(lua_State *lua, int index, const char *what)
{
    size_t length = 0;
    const char *text = lua_type(lua, index) == LUA_TSTRING ? lua_tolstring(lua, index, &length) : "";
    if (length == 0)
        script_refuse(lua, index, what, "a string in quotes");
    if (strcspn(text, "\r\n") != length)
        sandbox_raise(lua, "%s must be one line of text", what);
    return text;
}

uint64_t script_count(lua_State *lua, int index, const char *what, uint64_t least, uint64_t most)
{
    index = lua_absindex(lua, index);
    int whole = 0;
    bool is_number = lua_type(lua, index) == LUA_TNUMBER;
    lua_Integer count = is_number ? lua_tointegerx(lua, index, &whole) : 0;
    if (is_number && !whole && fabs(lua_tonumber(lua, index)) < (double)most)
        script_refuse(lua, index, what, "a whole number (// divides and rounds down)");
    if (!whole || count < 0 || (uint64_t)count < least || (uint64_t)count > most)
        script_refuse(
            lua, index, what,
            lua_pushfstring(lua, "a whole number from %I to %I", (lua_Integer)least, (lua_Integer)most));
    return (uint64_t)count;
}

int script_counts(lua_State *lua, int index, const char *what, uint64_t most, uint64_t *counts, int room)
{
    index = lua_absindex(lua, index);
    if (!lua_istable(lua, index)) {
        counts[0] = script_count(lua, index, what, 1, most);
        return 1;
    }
    lua_Unsigned length = lua_rawlen(lua, index);
    if (length < 1 || length > (lua_Unsigned)room || sandbox_unknown(lua))
        sandbox_raise(lua, "%s must be a list of 1 to %d numbers", what, room);
    for (int i = 0; i < (int)length; i++) {
        lua_rawgeti(lua, index, i + 1);
        counts[i] = script_count(lua, -1, what, 1, most);
        lua_pop(lua, 1);
    }
    return (int)length;
}

enum element_type script_type(lua_State *lua, int index)
{
    index = lua_absindex(lua, index);
    for (enum element_type type = 0; lua_type(lua, index) == LUA_TSTRING && type < ELEMENT_TYPE_COUNT; type++)
        if (g_str_equal(element_name(type), lua_tostring(lua, index)))
            return type;
    script_refuse(lua, index, "the type",
                  "one of \"f64\" \"f32\" \"f16\" \"bf16\" \"i64\" \"u64\" \"i32\" \"u32\" \"i16\" \"u16\" "
                  "\"i8\" \"u8\"");
}

bool script_to_number(lua_State *lua, int index, struct plan_value *number)
{
    if (lua_isinteger(lua, index))
        *number = (struct plan_value){VALUE_INTEGER, .integer = lua_tointeger(lua, index)};
    else if (lua_type(lua, index) == LUA_TNUMBER)
        *number = (struct plan_value){VALUE_FLOAT, .number = lua_tonumber(lua, index)};
    else if (lua_isboolean(lua, index))
        *number = (struct plan_value){VALUE_INTEGER, .integer = lua_toboolean(lua, index)};
    else
        return false;
    return true;
}

bool script_to_element(lua_State *lua, int index, enum element_type type, uint64_t *bits)
{
    struct plan_value number;
    return script_to_number(lua, index, &number) && plan_value_bits(&number, type, bits);
}

uint64_t script_element(lua_State *lua, int index, enum element_type type, const char *what)
{
    uint64_t bits;
    index = lua_absindex(lua, index);
    if (!script_to_element(lua, index, type, &bits))
        script_refuse(lua, index, what,
                      lua_pushfstring(lua, "a %snumber that fits %s", element_is_float(type) ? "" : "whole ",
                                      element_name(type)));
    return bits;
}

static void each_at_depth(lua_State *lua, void (*visit)(lua_State *, void *), void *context, int depth,
                          int levels)
{
    if (!lua_istable(lua, -1) || depth == levels) {
        visit(lua, context);
        return;
    }
    if (depth == MAX_LIST_DEPTH)
        sandbox_raise(lua, "lists may be nested %d deep at most", MAX_LIST_DEPTH);
    luaL_checkstack(lua, LUA_MINSTACK, NULL);
    if (lua_rawgeti(lua, -1, 0) != LUA_TNIL)
        sandbox_raise(lua, "the list has an element [0], but Lua's lists start at [1]");
    lua_pop(lua, 1);
    for (lua_Integer i = 1, length = (lua_Integer)lua_rawlen(lua, -1); i <= length; i++) {
        lua_rawgeti(lua, -1, i);
        each_at_depth(lua, visit, context, depth + 1, levels);
        lua_pop(lua, 1);
    }
}

void script_each(lua_State *lua, int index, int levels, void (*visit)(lua_State *lua, void *context),
                 void *context)
{
    lua_pushvalue(lua, index);
    each_at_depth(lua, visit, context, 0, levels);
    lua_pop(lua, 1);
}

void *script_new_object(lua_State *lua, const char *kind, size_t size, int values)
{
    void *object = lua_newuserdatauv(lua, size, values);
    luaL_newmetatable(lua, kind);
    lua_setmetatable(lua, -2);
    return object;
}
