#include "compile/types.h"

#include <stdlib.h>
#include <string.h>

char *abi_demangle(const char *symbol, char *buffer, size_t *length, int *status) __asm__("__cxa_demangle");

static char *object_name(const struct cxx_object *object)
{
    static const char *const integers[] = {[1] = "char", [2] = "short", [4] = "int", [8] = "long"};
    static const char *const floats[] = {[2] = "__half", [4] = "float", [8] = "double"};
    const char *integer = object->size <= 8 ? integers[object->size] : "__int128";
    switch (object->kind) {
    case CXX_OPAQUE: return g_strdup("void");
    case CXX_BITS: return g_strdup_printf("a value of %u bytes", object->size);
    case CXX_FLOAT: return g_strdup(floats[MIN(object->size, sizeof(double))]);
    case CXX_BFLOAT: return g_strdup("__nv_bfloat16");
    case CXX_SIGNED: return g_strdup(integer);
    case CXX_UNSIGNED: return g_strconcat("unsigned ", integer, NULL);
    case CXX_BOOL: return g_strdup("bool");
    case CXX_STRUCT: return g_strdup_printf("a struct of %u bytes", object->size);
    default: return g_strdup("a pointer");
    }
}

char *cxx_type_name(const struct cxx_type *type)
{
    if (type->self.kind != CXX_POINTER)
        return object_name(&type->self);
    g_autofree char *target = object_name(&type->target);
    if (g_str_has_prefix(target, "a "))
        return g_strconcat("a pointer to ", target, NULL);
    return g_strconcat(type->is_const ? "const " : "", target, " *", NULL);
}

bool cxx_is_float(const struct cxx_object *object)
{
    return object->kind == CXX_FLOAT || object->kind == CXX_BFLOAT;
}

static enum element_type integer_type(unsigned size, bool has_sign)
{
    switch (size) {
    case sizeof(int8_t): return has_sign ? ELEMENT_I8 : ELEMENT_U8;
    case sizeof(int16_t): return has_sign ? ELEMENT_I16 : ELEMENT_U16;
    case sizeof(int32_t): return has_sign ? ELEMENT_I32 : ELEMENT_U32;
    default: return has_sign ? ELEMENT_I64 : ELEMENT_U64;
    }
}

static enum element_type float_type(unsigned size)
{
    if (size == sizeof(uint16_t))
        return ELEMENT_F16;
    return size == sizeof(float) ? ELEMENT_F32 : ELEMENT_F64;
}

enum element_type cxx_element_type(const struct cxx_object *target)
{
    switch (target->kind) {
    case CXX_OPAQUE: return ELEMENT_F64;
    case CXX_BFLOAT: return ELEMENT_BF16;
    case CXX_FLOAT: return float_type(target->size);
    case CXX_STRUCT:
        if (target->leading_float)
            return float_type(target->leading_float);
        return target->align >= sizeof(float) ? float_type(target->align) : ELEMENT_U8;
    default: return integer_type(target->size, target->kind == CXX_SIGNED);
    }
}

/* Vector loads do not count, since they may take in a neighbour of another type. */
bool cxx_float_member(const struct ptx_function *kernel, unsigned parameter, size_t offset,
                      enum element_type *type)
{
    for (unsigned i = 0; parameter < kernel->parameters->len && i < kernel->statements->len; i++) {
        const struct ptx_statement *load = &g_array_index(kernel->statements, struct ptx_statement, i);
        if (load->operand_count != 2 || load->operands[1].variable != kernel->parameters->pdata[parameter] ||
            load->operands[1].value != offset)
            continue;
        bool wide = g_str_equal(load->opcode, "ld.param.f64");
        if (wide || g_str_equal(load->opcode, "ld.param.f32")) {
            *type = wide ? ELEMENT_F64 : ELEMENT_F32;
            return true;
        }
    }
    return false;
}

static int nesting(char c)
{
    return (c && strchr("([{<", c)) - (c && strchr(")]}>", c));
}

char **cxx_split(const char *list, size_t length)
{
    GPtrArray *parts = g_ptr_array_new();
    int depth = 0;
    for (size_t begin = 0, at = 0; length > 0 && at <= length; at++) {
        if (at < length && (list[at] != ',' || depth > 0)) {
            depth += nesting(list[at]);
            continue;
        }
        g_ptr_array_add(parts, g_strstrip(g_strndup(list + begin, at - begin)));
        begin = at + 1;
    }
    g_ptr_array_add(parts, NULL);
    return (char **)g_ptr_array_free(parts, false);
}

/* The bracket that opens what `text` ends with. */
static char *last_group(char *text)
{
    char *at = text + strlen(text) - 1;
    for (int depth = nesting(*at); depth < 0 && at > text;)
        depth += nesting(*--at);
    return at;
}

/* Skips a template's return type, which ends at the last blank outside brackets. */
static const char *skip_result(const char *text)
{
    const char *name = text;
    for (int depth = 0; *text; text++) {
        depth += nesting(*text);
        if (*text == ' ' && depth == 0)
            name = text + 1;
    }
    return name;
}

char *cxx_signature(const char *symbol)
{
    /* With -rdc, nvcc puts a prefix before static symbols. */
    const char *mangled = g_str_has_prefix(symbol, "__nv_static_") ? strstr(symbol, "__Z") : NULL;
    mangled = mangled ? mangled + 1 : symbol;
    char *plain = g_str_has_prefix(mangled, "_Z") ? abi_demangle(mangled, NULL, NULL, NULL) : NULL;
    GString *text = g_string_new(plain ? plain : symbol);
    free(plain);
    g_string_replace(text, "(anonymous namespace)::", "", 0);
    return g_string_free(text, false);
}

char *cxx_demangle(const char *symbol, char ***parameters)
{
    g_autofree char *text = cxx_signature(symbol);
    char *list = g_str_has_suffix(text, ")") ? last_group(text) : NULL;
    if (parameters)
        *parameters = list ? cxx_split(list + 1, strlen(list) - 2) : NULL;
    if (list)
        *list = '\0';
    return g_strdup(skip_result(text));
}

char *cxx_plain_name(const char *name)
{
    g_autofree char *qualified = g_strndup(name, strcspn(name, "<"));
    const char *scope = strrchr(qualified, ':');
    return g_strdup(scope ? scope + 1 : qualified);
}
