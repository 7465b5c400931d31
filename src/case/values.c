/* What a script hands to a kernel: numbers, arrays, and structs of them. */
#include "case/script.h"

#define STRUCT_VALUE "a struct"

enum { MAX_STRUCT_MEMBERS = 32764 }; /* the most bytes of parameters that a kernel can have */

struct value_layout {
    size_t count, size, align;
    struct plan_member members[];
};

/* Lays members out as C does. Without room for them it only measures. */
struct packer {
    size_t count, size, align;
    struct plan_member *members;
    enum element_type type; /* of the scalars at hand */
};

static size_t reserve(struct packer *packer, size_t size, size_t align)
{
    size_t offset = data_round_up(packer->size, align);
    packer->size = offset + size;
    packer->align = MAX(packer->align, align);
    return offset;
}

static void add_member(lua_State *lua, struct packer *packer, struct plan_member member)
{
    if (packer->count == MAX_STRUCT_MEMBERS)
        sandbox_raise(lua, "a struct may have %d members at most; pass an array", MAX_STRUCT_MEMBERS);
    if (packer->members)
        packer->members[packer->count] = member;
    packer->count++;
}

static void pack_leaf(lua_State *lua, struct packer *packer, struct plan_member member)
{
    member.offset = reserve(packer, plan_member_size(&member), plan_member_size(&member));
    add_member(lua, packer, member);
}

static void pack_scalar(lua_State *lua, void *context)
{
    struct packer *packer = context;
    uint64_t bits = script_element(lua, -1, packer->type, "a member of the struct");
    pack_leaf(lua, packer, (struct plan_member){.type = packer->type, .bits = bits});
}

/* member: array | struct{...} | {TYPE, number} | {TYPE, {number...}} */
static void pack_member(lua_State *lua, struct packer *packer)
{
    int index = lua_gettop(lua);
    const unsigned *array = luaL_testudata(lua, index, ARRAY_HANDLE);
    const struct value_layout *inner = luaL_testudata(lua, index, STRUCT_VALUE);
    if (array) {
        pack_leaf(lua, packer, (struct plan_member){.is_array = true, .bits = *array});
    } else if (inner) {
        size_t offset = reserve(packer, inner->size, inner->align);
        for (size_t i = 0; i < inner->count; i++) {
            struct plan_member member = inner->members[i];
            member.offset += offset;
            add_member(lua, packer, member);
        }
    } else if (lua_istable(lua, index) && lua_rawlen(lua, index) == 2) {
        lua_rawgeti(lua, index, 1);
        packer->type = script_type(lua, -1);
        lua_rawgeti(lua, index, 2);
        script_each(lua, -1, ALL_LEVELS, pack_scalar, packer);
    } else {
        script_refuse(lua, index, "a member of a struct",
                      "an array, a struct or a pair such as {\"f64\", 0.5}");
    }
    lua_settop(lua, index - 1);
}

static struct packer pack(lua_State *lua, struct plan_member *members)
{
    struct packer packer = {.align = 1, .members = members};
    for (lua_Integer i = 1; i <= (lua_Integer)lua_rawlen(lua, 1); i++) {
        lua_rawgeti(lua, 1, i);
        pack_member(lua, &packer);
    }
    reserve(&packer, 0, packer.align);
    return packer;
}

static int call_struct(lua_State *lua)
{
    if (!lua_istable(lua, 1))
        script_refuse(lua, 1, "what follows struct", "a list, as in struct{{\"f64\", 0.5}, {\"i32\", n}, u}");
    lua_pushnil(lua);
    for (; lua_next(lua, 1); lua_pop(lua, 1))
        if (!lua_isinteger(lua, -2))
            sandbox_raise(lua, "a struct's members have no names here: list them in the order of the source");
    struct packer measured = pack(lua, NULL);
    struct value_layout *layout =
        lua_newuserdatauv(lua, sizeof *layout + measured.count * sizeof *layout->members, 0);
    layout->count = measured.count;
    layout->size = measured.size;
    layout->align = measured.align;
    pack(lua, layout->members);
    luaL_newmetatable(lua, STRUCT_VALUE);
    lua_setmetatable(lua, -2);
    return 1;
}

static void add_to_key(GByteArray *key, uint64_t kind, uint64_t bits)
{
    uint64_t words[] = {kind, bits};
    g_byte_array_append(key, (const guint8 *)words, sizeof words);
}

static bool to_plain_value(lua_State *lua, int index, struct plan_value *value)
{
    if (script_to_number(lua, index, value))
        return true;
    const unsigned *array = luaL_testudata(lua, index, ARRAY_HANDLE);
    *value = (struct plan_value){VALUE_ARRAY, .array = array ? *array : 0};
    return array != NULL;
}

bool script_value_key(lua_State *lua, int index, GByteArray *key)
{
    struct plan_value value;
    if (to_plain_value(lua, index, &value)) {
        add_to_key(key, value.kind, value.kind == VALUE_ARRAY ? value.array : (uint64_t)value.integer);
        return true;
    }
    const struct value_layout *layout = luaL_testudata(lua, index, STRUCT_VALUE);
    if (!layout)
        return false;
    add_to_key(key, VALUE_STRUCT, layout->count);
    for (const struct plan_member *member = layout->members; member < layout->members + layout->count;
         member++)
        add_to_key(key, member->offset << 8 | (member->is_array ? ELEMENT_TYPE_COUNT : member->type),
                   member->bits);
    return true;
}

void script_add_value(lua_State *lua, int index, GArray *values)
{
    struct plan_value value;
    if (!to_plain_value(lua, index, &value)) {
        const struct value_layout *layout = lua_touserdata(lua, index);
        value =
            (struct plan_value){VALUE_STRUCT, .members = g_array_new(false, false, sizeof *layout->members)};
        g_array_append_vals(value.members, layout->members, (unsigned)layout->count);
    }
    g_array_append_val(values, value);
}

const luaL_Reg value_functions[] = {{"struct", call_struct}, {NULL, NULL}};
