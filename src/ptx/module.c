#include "ptx/ptx.h"

#include "base/floats.h"

#include <string.h>

char *location_text(struct location location, const char *fallback)
{
    return location.file ? g_strdup_printf("%s:%d", location.file, location.line) : g_strdup(fallback);
}

void ptx_module_free(struct ptx_module *module)
{
    if (!module)
        return;
    g_ptr_array_unref(module->variables);
    g_ptr_array_unref(module->functions);
    g_ptr_array_unref(module->all_variables);
    g_ptr_array_unref(module->owned);
    g_string_chunk_free(module->names);
    g_free(module);
}

const struct ptx_function *ptx_find_function(const struct ptx_module *module, const char *name)
{
    const struct ptx_function *found = NULL;
    for (guint i = 0; i < module->functions->len; i++) {
        const struct ptx_function *function = module->functions->pdata[i];
        if (strcmp(function->name, name) == 0 && (!found || function->is_defined))
            found = function;
    }
    return found;
}

const struct ptx_variable *ptx_find_variable(const struct ptx_module *module, const char *name)
{
    for (guint i = 0; i < module->variables->len; i++) {
        const struct ptx_variable *variable = module->variables->pdata[i];
        if (strcmp(variable->name, name) == 0)
            return variable;
    }
    return NULL;
}

bool ptx_is(const char *opcode, const char *mnemonic)
{
    size_t length = strlen(mnemonic);
    return strncmp(opcode, mnemonic, length) == 0 && (opcode[length] == '.' || opcode[length] == '\0');
}

bool ptx_is_any(const char *opcode, const char *const *mnemonics)
{
    while (*mnemonics && !ptx_is(opcode, *mnemonics))
        mnemonics++;
    return *mnemonics != NULL;
}

bool ptx_has_modifier(const char *opcode, const char *modifier)
{
    for (const char *dot = strchr(opcode, '.'); dot; dot = strchr(dot + 1, '.'))
        if (ptx_is(dot + 1, modifier))
            return true;
    return false;
}

bool ptx_type_named(const char *name, struct scalar_type *type)
{
    static const struct {
        const char *name;
        struct scalar_type type;
    } types[] = {
        {"pred", {SCALAR_UNSIGNED, 1}}, {"b8", {SCALAR_UNSIGNED, 8}},   {"b16", {SCALAR_UNSIGNED, 16}},
        {"b32", {SCALAR_UNSIGNED, 32}}, {"b64", {SCALAR_UNSIGNED, 64}}, {"u8", {SCALAR_UNSIGNED, 8}},
        {"u16", {SCALAR_UNSIGNED, 16}}, {"u32", {SCALAR_UNSIGNED, 32}}, {"u64", {SCALAR_UNSIGNED, 64}},
        {"s8", {SCALAR_SIGNED, 8}},     {"s16", {SCALAR_SIGNED, 16}},   {"s32", {SCALAR_SIGNED, 32}},
        {"s64", {SCALAR_SIGNED, 64}},   {"f16", {SCALAR_FLOAT, 16}},    {"bf16", {SCALAR_BFLOAT, 16}},
        {"f32", {SCALAR_FLOAT, 32}},    {"f64", {SCALAR_FLOAT, 64}},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
        if (strcmp(name, types[i].name) == 0) {
            *type = types[i].type;
            return true;
        }
    }
    return false;
}

bool ptx_space_named(const char *name, enum ptx_space *space)
{
    static const struct {
        const char *name;
        enum ptx_space space;
    } spaces[] = {
        {"global", SPACE_GLOBAL},          {"const", SPACE_CONST},       {"shared", SPACE_SHARED},
        {"shared::cta", SPACE_SHARED},     {"local", SPACE_LOCAL},       {"param", SPACE_PARAM},
        {"param::entry", SPACE_PARAM},     {"param::func", SPACE_PARAM}, {"reg", SPACE_REG},
        {"shared::cluster", SPACE_SHARED}, /* clusters are refused, so that is the block's own */
    };
    for (size_t i = 0; i < G_N_ELEMENTS(spaces); i++) {
        if (strcmp(name, spaces[i].name) == 0) {
            *space = spaces[i].space;
            return true;
        }
    }
    return false;
}

uint64_t ptx_literal_bits(const struct ptx_operand *literal, struct scalar_type type)
{
    uint64_t bits = literal->value;
    if (type.bits == 1)
        return bits != 0;
    /* ptxas does not widen a float in hex for an f64, but takes its bits. */
    if (type.kind != SCALAR_FLOAT || type.bits < 32 || literal->kind == OPERAND_F32)
        return type.bits < 64 ? bits & ((UINT64_C(1) << type.bits) - 1) : bits;
    if (literal->kind == OPERAND_F64 && type.bits == 64)
        return bits;
    double value = literal->kind == OPERAND_F64 ? f64_value(bits) : (double)(int64_t)bits;
    return type.bits == 32 ? f32_bits((float)value) : f64_bits(value);
}
