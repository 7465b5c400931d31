/* The functions that say what to compile, and those that read the user's settings. */
#include "base/text.h"
#include "case/case.h"
#include "case/files.h"
#include "case/script.h"

#include <math.h>
#include <string.h>

static int call_source(lua_State *lua)
{
    struct plan *plan = script_of(lua)->plan;
    GError *error = NULL;
    const char *path = script_string(lua, 1, "the source's path");
    if (plan->source_path)
        sandbox_raise(lua, "a case has one source, and this one has %s; #include further files there",
                      plan->source_path);
    plan->source_path = path_beside(plan->case_path, path);
    plan->source = case_file_read(plan->source_path, plan->built_in, &error);
    if (!plan->source)
        sandbox_raise_error(lua, error);
    return 0;
}

/* Lua prints 14 digits, which would change the number. */
static const char *round_trip_text(lua_State *lua, int index)
{
    if (lua_type(lua, index) != LUA_TNUMBER || lua_isinteger(lua, index))
        return luaL_tolstring(lua, index, NULL);
    const char *text = text_double(lua_tonumber(lua, index));
    return lua_pushfstring(lua, "%s%s", text, strpbrk(text, ".en") ? "" : ".0");
}

static bool is_plain(lua_State *lua, int index)
{
    return lua_isstring(lua, index) || lua_isboolean(lua, index);
}

static int call_define(lua_State *lua)
{
    const char *name = script_string(lua, 1, "the macro's name");
    if (lua_isnone(lua, 2))
        lua_pushinteger(lua, 1);
    if (!is_plain(lua, 2))
        script_refuse(lua, 2, "the macro's value", "a number or a string");
    const char *value = round_trip_text(lua, 2);
    g_ptr_array_add(script_of(lua)->plan->defines,
                    strchr(name, '=') ? g_strdup(name) : g_strconcat(name, "=", value, NULL));
    return 0;
}

static int call_include(lua_State *lua)
{
    struct plan *plan = script_of(lua)->plan;
    const char *path = sandbox_take(lua, path_beside(plan->case_path, script_string(lua, 1, "the folder")));
    if (!g_file_test(path, G_FILE_TEST_IS_DIR))
        sandbox_raise(lua, "%s is not a folder; include takes a folder of headers, relative to the case file",
                      path);
    g_ptr_array_add(plan->includes, g_strdup(path));
    return 0;
}

static const char *last_setting(char *const *assignments, const char *name)
{
    const char *value = NULL;
    for (; assignments && *assignments; assignments++)
        if (case_assigned_value(*assignments, name))
            value = case_assigned_value(*assignments, name);
    return value;
}

/* Pushes `text` as a value of the default's kind. */
static void push_setting(lua_State *lua, int fallback, const char *name, const char *text)
{
    if (lua_isboolean(lua, fallback)) {
        if (!g_str_equal(text, "true") && !g_str_equal(text, "false"))
            sandbox_raise(lua, "%s must be true or false, but is set to '%s'", name, text);
        lua_pushboolean(lua, g_str_equal(text, "true"));
    } else if (lua_type(lua, fallback) == LUA_TNUMBER) {
        if (!lua_stringtonumber(lua, text) || !isfinite(lua_tonumber(lua, -1)))
            sandbox_raise(lua, "%s must be a number, but is set to '%s'", name, text);
        int whole;
        lua_Integer integer = lua_tointegerx(lua, -1, &whole);
        if (whole && lua_isinteger(lua, fallback))
            lua_pushinteger(lua, integer);
        else
            lua_pushnumber(lua, lua_tonumber(lua, -1));
    } else {
        lua_pushstring(lua, text);
    }
}

static void check_choice(lua_State *lua, int choices, int value, const char *name)
{
    if (!lua_istable(lua, choices))
        script_refuse(lua, choices, "the third argument of param", "a list of the allowed values");
    lua_pushliteral(lua, "");
    for (lua_Integer i = 1; lua_rawgeti(lua, choices, i) != LUA_TNIL; i++) {
        if (lua_rawequal(lua, -1, value))
            return;
        const char *listed = lua_tostring(lua, -2), *choice = luaL_tolstring(lua, -1, NULL);
        lua_pushfstring(lua, "%s%s%s", listed, i > 1 ? ", " : "", choice);
        lua_replace(lua, -4);
        lua_pop(lua, 2);
    }
    const char *listed = lua_tostring(lua, -2);
    sandbox_raise(lua, "%s must be one of %s, but is set to '%s'", name, listed,
                  luaL_tolstring(lua, value, NULL));
}

static int call_param(lua_State *lua)
{
    struct script *script = script_of(lua);
    const char *name = script_string(lua, 1, "the parameter's name");
    if (strchr(name, '='))
        sandbox_raise(lua, "a parameter's name cannot hold '='; write param(NAME, DEFAULT)");
    if (!is_plain(lua, 2))
        script_refuse(lua, 2, "the parameter's default", "a number or a string");
    lua_settop(lua, 3);
    const char *setting = last_setting(script->settings->parameters, name);
    if (setting)
        push_setting(lua, 2, name, setting);
    else
        lua_pushvalue(lua, 2);
    int value = lua_gettop(lua), line = sandbox_line(lua);
    if (!lua_isnil(lua, 3))
        check_choice(lua, 3, value, name);
    if (!case_parameter(script->plan, name)) {
        g_ptr_array_add(script->plan->parameters, g_strconcat(name, "=", round_trip_text(lua, value), NULL));
        g_array_append_val(script->plan->parameter_lines, line);
    }
    lua_settop(lua, value);
    return 1;
}

static int call_block_sizes(lua_State *lua)
{
    uint64_t sizes[MAX_TPB];
    if (lua_gettop(lua) != 1)
        sandbox_raise(lua, "block_sizes takes one list, as in block_sizes{128, 256}");
    int count = script_counts(lua, 1, "block_sizes", MAX_TPB, sizes, MAX_TPB);
    GArray *allowed = g_array_set_size(script_of(lua)->plan->block_sizes, (unsigned)count);
    for (int i = 0; i < count; i++)
        g_array_index(allowed, unsigned, i) = (unsigned)sizes[i];
    return 0;
}

static bool is_tpb(lua_State *lua, int key)
{
    return lua_type(lua, key) == LUA_TSTRING && g_str_equal(lua_tostring(lua, key), "tpb");
}

static int read_global(lua_State *lua)
{
    struct script *script = script_of(lua);
    if (is_tpb(lua, 2)) {
        script->plan->reads_tpb = true;
        lua_pushinteger(lua, script->settings->arithmetic.tpb);
        return 1;
    }
    if (lua_type(lua, 2) == LUA_TSTRING)
        sandbox_note_unknown(lua, lua_tostring(lua, 2));
    return 0;
}

static int write_global(lua_State *lua)
{
    if (is_tpb(lua, 2))
        sandbox_raise(lua, "tpb comes from --tpb; for a fixed size, launch with {threads = N, block = B}");
    lua_rawset(lua, 1);
    return 0;
}

void script_add_tpb(lua_State *lua)
{
    static const luaL_Reg access[] = {{"__index", read_global}, {"__newindex", write_global}, {NULL, NULL}};
    lua_pushglobaltable(lua);
    luaL_newlib(lua, access);
    lua_setmetatable(lua, -2);
    lua_pop(lua, 1);
}

const luaL_Reg setup_functions[] = {{"source", call_source},           {"define", call_define},
                                    {"include", call_include},         {"param", call_param},
                                    {"block_sizes", call_block_sizes}, {NULL, NULL}};
