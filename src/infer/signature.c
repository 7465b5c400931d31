#include "infer/signature.h"

#include "compile/types.h"

#include <string.h>

/* As the demangler spells them, and as the names of CUDA's vectors begin. */
static const struct {
    const char *name, *vector;
    enum element_type type;
} NUMBERS[] = {
    {"double", "double", ELEMENT_F64},
    {"float", "float", ELEMENT_F32},
    {"__half", "__half", ELEMENT_F16},
    {"__nv_bfloat16", "__nv_bfloat16", ELEMENT_BF16},
    {"long", "long", ELEMENT_I64},
    {"unsigned long", "ulong", ELEMENT_U64},
    {"long long", "longlong", ELEMENT_I64},
    {"unsigned long long", "ulonglong", ELEMENT_U64},
    {"int", "int", ELEMENT_I32},
    {"unsigned int", "uint", ELEMENT_U32},
    {"short", "short", ELEMENT_I16},
    {"unsigned short", "ushort", ELEMENT_U16},
    {"char", "char", ELEMENT_I8},
    {"unsigned char", "uchar", ELEMENT_U8},
    {"bool", "bool", ELEMENT_U8},
};

static const struct element_layout *layout_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(NUMBERS); i++) {
        if (g_str_equal(name, NUMBERS[i].name))
            return element_layout_of_vector(NUMBERS[i].type, 1);
        const char *count = g_str_has_prefix(name, NUMBERS[i].vector) ? name + strlen(NUMBERS[i].vector) : "";
        if (*count >= '1' && *count <= '4' && count[1] == '\0')
            return element_layout_of_vector(NUMBERS[i].type, (unsigned)(*count - '0'));
    }
    return NULL;
}

const struct element_layout *argument_layout(const struct recording *recording,
                                             const struct argument *argument)
{
    const struct recorded_code *code = recording->codes->pdata[argument->module];
    g_auto(GStrv) types = NULL;
    g_free(cxx_demangle(code->kernels->pdata[argument->kernel], &types));
    if (!types || argument->parameter >= g_strv_length(types))
        return NULL;
    g_autoptr(GRegex) pointer =
        g_regex_new("^(.*?)( const| volatile)*\\*( restrict| const)*$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *pointee =
        g_regex_match(pointer, types[argument->parameter], 0, &match) ? g_match_info_fetch(match, 1) : NULL;
    return pointee ? layout_named(pointee) : NULL;
}

/* The last word of the parameter, in the first declaration of a kernel of this name. */
static const char *name_in_source(const char *text, const GRegex *declaration, unsigned parameter)
{
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(declaration, text, 0, &match))
        return NULL;
    g_autofree char *list = g_match_info_fetch(match, 1);
    g_auto(GStrv) parameters = cxx_split(list, strlen(list));
    g_autoptr(GRegex) last_word =
        g_regex_new("[\\s*]([A-Za-z_]\\w*)\\s*(\\[[^]]*\\])*$", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) word = NULL;
    if (parameter >= g_strv_length(parameters) || !g_regex_match(last_word, parameters[parameter], 0, &word))
        return NULL;
    g_autofree char *name = g_match_info_fetch(word, 1);
    return g_intern_string(name);
}

const char *argument_name(const struct recording *recording, const struct argument *argument)
{
    const char *full = trace_module(recording->trace, argument->module)->kernels->pdata[argument->kernel];
    g_autofree char *plain = cxx_plain_name(full), *escaped = g_regex_escape_string(plain, -1);
    g_autofree char *pattern = g_strdup_printf("__global__[^;{]*?\\b%s\\s*\\(([^;{]*)\\)\\s*\\{", escaped);
    g_autoptr(GRegex) declaration = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    g_autoptr(GList) paths = g_list_sort(g_hash_table_get_keys(recording->sources), (GCompareFunc)strcmp);
    const char *name = NULL;
    for (const GList *path = paths; declaration && path && !name; path = path->next)
        name = name_in_source(g_hash_table_lookup(recording->sources, path->data), declaration,
                              argument->parameter);
    return name;
}
