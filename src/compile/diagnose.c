/* From the compiler's many lines to one that names the user's file, or the line of their case. */
#include "base/suggest.h"
#include "base/text.h"
#include "compile/unit.h"

#include <string.h>

enum { MAX_LISTED = 8 };

/* The groups of the first match, the whole first; or NULL. */
static char **find(const char *pattern, const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch_all(match) : NULL;
}

bool diagnose_unknown(const struct unit *unit, const struct use *use, const char *kind, GPtrArray *known,
                      GError **error)
{
    g_autofree char *name =
        g_strndup(use->name, unit_is_ptx(unit) ? strlen(use->name) : strcspn(use->name, "<"));
    g_autofree char *hint = suggest(name, (const char *const *)known->pdata, known->len);
    const char *advice = *hint || !known->len
                             ? hint
                             : text_format("; it has %s", text_first_few(known, known->len, MAX_LISTED));
    return fail(error, "%s:%d: %s has no %s '%s'%s", unit->case_path, use->line, unit->source_path, kind,
                name, advice);
}

static bool diagnose_kernel(const struct unit *unit, const struct use *use, const char *message,
                            GError **error)
{
    g_autoptr(GPtrArray) kernels = unit_declarations(unit, error), names = g_ptr_array_new();
    if (!kernels)
        return false;
    g_autofree char *name = g_strndup(use->name, strcspn(use->name, "<")),
                    *inner = g_strconcat("::", name, NULL);
    const struct declaration *same = NULL, *nested = NULL;
    unsigned overloads = 0;
    for (unsigned i = 0; i < kernels->len; i++) {
        const struct declaration *kernel = kernels->pdata[i];
        g_ptr_array_add(names, kernel->name);
        overloads += g_str_equal(kernel->name, name);
        same = g_str_equal(kernel->name, name) ? kernel : same;
        nested = g_str_has_suffix(kernel->name, inner) ? kernel : nested;
    }
    if (!same && nested)
        return fail(error, "%s:%d: the kernel '%s' is in a namespace; did you mean '%s'?", unit->case_path,
                    use->line, name, nested->name);
    if (!same && *name != '(')
        return diagnose_unknown(unit, use, "kernel", names, error);
    if (same && same->is_template && !strchr(use->name, '<'))
        return fail(error, "%s:%d: '%s' is a template; give its arguments, as in \"%s<double>\"",
                    unit->case_path, use->line, name, name);
    if (overloads > 1 && !same->is_template) {
        g_autofree char *parameters = g_strjoinv(", ", same->parameters);
        return fail(error, "%s:%d: '%s' is overloaded; choose one with a cast, as in \"(void (*)(%s))%s\"",
                    unit->case_path, use->line, name, parameters, name);
    }
    return fail(error, "%s:%d: cannot use the kernel '%s': %s", unit->case_path, use->line, use->name,
                message);
}

static bool diagnose_variable(const struct unit *unit, const struct use *use, const char *message,
                              GError **error)
{
    if (!strstr(message, "undefined") && !strstr(message, "has no member"))
        return fail(error, "%s:%d: '%s' in %s is not a __constant__ or __device__ variable: %s",
                    unit->case_path, use->line, use->name, unit->source_path, message);
    g_autoptr(GRegex) form =
        g_regex_new("__(?:constant|device)__[^;(=\\[]*?(\\w+)\\s*[\\[;=,]", G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (g_regex_match(form, g_bytes_get_data(unit->source, NULL), 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL))
        g_ptr_array_add(names, g_match_info_fetch(match, 1));
    return diagnose_unknown(unit, use, "variable", names, error);
}

static const struct use *probed_use(const char *path, const char *prefix, const GArray *uses)
{
    const char *probe = strstr(path, prefix);
    guint64 index = probe ? g_ascii_strtoull(probe + strlen(prefix), NULL, 10) : uses->len;
    return index < uses->len ? &g_array_index(uses, struct use, index) : NULL;
}

static const char *advice_on(const char *message)
{
    static const char *const advice[][2] = {
        {"No such file or directory", "; give the header's folder with -I, or with include(DIR) in the case"},
        {"\"[A-Z][A-Z0-9_]*\" is undefined",
         "; if it is a macro, give it with -D, or with define(NAME, VALUE) in the case"},
        {"(Unsupported gpu architecture|Value) '(compute|sm)_([56].|7[02])'",
         "; CUDA 13 has dropped the cards before sm_75, so name an nvcc of CUDA 12 in FPCOMPARE_NVCC"},
        {"Unsupported gpu architecture|is not defined for option 'gpu-name'",
         "; name a newer nvcc in FPCOMPARE_NVCC, or choose another --arch"},
        {"Unsupported .version", "; this PTX is newer than the toolkit, so name a newer nvcc in "
                                 "FPCOMPARE_NVCC, or use --device emulated"},
        {"higher than default SM version", "; choose an --arch that this GPU has"},
        {"Unresolved extern function", "; #include the file that defines it"},
        {"requires separate compilation", "; dynamic parallelism is not supported"},
        {"Failed to preprocess host compiler", "; nvcc needs g++, so install it"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(advice); i++)
        if (g_regex_match_simple(advice[i][0], message, G_REGEX_RAW, 0))
            return advice[i][1];
    return "";
}

bool diagnose_unlocated(const char *source_path, const char *complaint, GError **error)
{
    g_auto(GStrv) found = find("(?:[eE]rror|fatal) *: *(.*)$", complaint);
    g_autofree char *message = found ? g_strdup(found[1]) : g_strndup(complaint, strcspn(complaint, "\n"));
    return fail(error, "%s: cannot be compiled: %s%s", source_path, message, advice_on(message));
}

bool diagnose(const struct unit *unit, const char *complaint, GError **error)
{
    /* FILE(LINE): error: MESSAGE from the front end, and FILE:LINE:COLUMN: error: MESSAGE from gcc. */
    g_auto(GStrv) located =
        find("^(.+?)(?|\\((\\d+)\\)|:(\\d+)(?::\\d+)?): (?:\\w+ )?[eE]rror[^:]*: *(.*)$", complaint);
    if (!located)
        return diagnose_unlocated(unit->source_path, complaint, error);
    const char *path = located[1], *line = located[2], *message = located[3];
    const struct use *kernel = probed_use(path, KERNEL_PROBE, unit->kernels);
    const struct use *variable = probed_use(path, VARIABLE_PROBE, unit->variables);
    if (kernel)
        return diagnose_kernel(unit, kernel, message, error);
    if (variable)
        return diagnose_variable(unit, variable, message, error);
    const char *file = unit_name_file(path, (void *)unit);
    if (!file)
        return fail(error, "%s: cannot be compiled: %s (at %s:%s)%s", unit->source_path, message, path, line,
                    advice_on(message));
    return fail(error, "%s:%s: %s%s", file, line, message, advice_on(message));
}
