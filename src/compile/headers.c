/* Leaves out the parts of CUDA's headers that a source cannot be using.
 *
 * nvcc puts cuda_runtime.h before every source, and a small one takes less time to compile than that header.
 * A few large parts of it can be reached only through certain words. So the source and the headers beside it
 * are searched for those words, and a part whose words are absent has its include guard defined. Wherever the
 * search cannot see all the text, nothing is left out. Invariant: if nvcc accepts the source without a part,
 * the PTX is the same as with it. */
#include "compile/unit.h"

#include <string.h>

#define STANDARD_LIBRARY "\\b(std|__gnu_\\w+)\\b|__cpp_lib_|_GLIBCXX"

#define DEVICE_HEADERS \
    " -D__CUDA_INCLUDE_COMPILER_INTERNAL_HEADERS__ -D__CUDA_RUNTIME_API_H__ -D__CUDA_DEVICE_RUNTIME_API_H__" \
    " -include crt/host_config.h -include builtin_types.h -include vector_functions.h" \
    " -include crt/common_functions.h -include crt/device_functions.h -include device_launch_parameters.h"

static const struct {
    const char *guard, *words;
    const char *kept; /* flags that include what is needed of it */
} parts[] = {
    /* The host's API, and its templates. */
    {"__CUDA_RUNTIME_H__", "cuda[A-Z]|CUDA_?R|CUDA_API|<<<|" STANDARD_LIBRARY, DEVICE_HEADERS},
    /* C++17's special functions, which bring in <limits> and the base of <algorithm>. */
    {"_GLIBCXX_BITS_SPECFUN_H", "SPEC_FUNCS|" STANDARD_LIBRARY, ""},
    {"__TEXTURE_INDIRECT_FUNCTIONS_H__", "tex([123]D|Cubemap)", ""},
    {"__SURFACE_INDIRECT_FUNCTIONS_H__", "surf([123]D|Cubemap)", ""},
    {"__SM_32_INTRINSICS_H__", "__ld|__st(wb|cg|cs|wt)|__funnelshift", ""},
    {"__SM_30_INTRINSICS_H__", "__(shfl|ballot|any|all|uni|activemask|syncwarp|barrier|fns)", ""},
    {"__SM_60_ATOMIC_FUNCTIONS_H__", "atomic", ""},
    {"__SM_90_RT_H__", "[Aa]tomic|[Cc]luster|__isCta", ""},
};

/* These headers of the C library use none of the parts. */
#define PLAIN_NAMES "(assert|float|limits|math|stddef|stdint|stdio|stdlib|string)"

enum { MOST_INCLUDES = 64 };

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW, 0);
}

struct source_search {
    GString *text; /* of all the files so far */
    unsigned includes;
};

static bool add_text(struct source_search *search, const char *folder, const char *text);

/* `operand` is the rest of the line after #include. */
static bool add_included(struct source_search *search, const char *folder, const char *operand)
{
    if (++search->includes > MOST_INCLUDES)
        return false;
    if (*operand != '"')
        return matches("^<(c" PLAIN_NAMES "|" PLAIN_NAMES "\\.h|cuda\\.h|cuda_runtime\\.h)>", operand);
    g_autofree char *name = g_strndup(operand + 1, strcspn(operand + 1, "\"")), *text = NULL;
    g_autofree char *path = g_build_filename(g_path_is_absolute(name) ? "/" : folder, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    size_t size;
    bool is_read = g_file_test(path, G_FILE_TEST_IS_REGULAR) && g_file_get_contents(path, &text, &size, NULL);
    return is_read && strlen(text) == size && add_text(search, parent, text);
}

/* Fails unless all that the text includes could be added too. */
static bool add_text(struct source_search *search, const char *folder, const char *text)
{
    g_string_append_printf(search->text, "%s\n", text);
    g_autoptr(GRegex) directive = g_regex_new("#\\s*(?:include|import)\\s*(.*)", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(directive, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *operand = g_match_info_fetch(match, 1);
        if (!add_included(search, folder, operand))
            return false;
    }
    return true;
}

char *unit_unused_headers(const struct unit *unit, const char *users_part)
{
    const struct environment_flags *flags = &unit->toolkit->flags;
    /* Such a flag may include a file or define a macro. */
    bool has_other_flags = flags->passed_on[FLAGS_BEFORE]->len || flags->passed_on[FLAGS_AFTER]->len;
    g_autoptr(GString) text = g_string_new(NULL);
    bool is_whole = !has_other_flags && add_text(&(struct source_search){text, 0}, unit->folder, users_part);
    /* A word or a directive could be pasted together, go on in the next line, or be spelled oddly. */
    bool is_legible = is_whole && !matches("##|%:|#\\s*/\\*|[\\w#]\\\\\\s*\\n\\w", text->str);
    GString *options = g_string_new(NULL);
    /* A header in one of the user's folders would be found before the toolkit's of the same name. */
    bool can_include = unit->folders->len == 1;
    for (size_t i = 0; is_legible && i < G_N_ELEMENTS(parts); i++) {
        bool is_unused = !matches(parts[i].words, text->str) && !strstr(text->str, parts[i].guard);
        if (is_unused && (can_include || !*parts[i].kept))
            g_string_append_printf(options, " -D%s%s", parts[i].guard, parts[i].kept);
    }
    return g_string_free(options, false);
}
