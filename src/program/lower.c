#include "program/lower.h"

#include "compile/cache.h"
#include "program/link.h"

/* The text of the .cu files of these names, each after its header. */
extern const char texture_unit_source[], device_runtime_source[], small_floats_source[];

/* For a cooperative launch the driver puts the address of a workspace into %envreg1 and %envreg2. grid.sync()
 * counts blocks there with atomics, and traps if the address is null. */
static char *lower_grid_workspace(const char *ptx)
{
    g_autoptr(GRegex) reading =
        g_regex_new("mov\\.[ub]32\\s+(%?\\w+),\\s*%envreg([12]);", G_REGEX_RAW, 0, NULL);
    if (!strstr(ptx, "%envreg"))
        return g_strdup(ptx);
    g_autofree char *replacement = g_strdup_printf(
        "{ .reg .b64 address; .reg .b32 half1, half2, mask; cvta.global.u64 address, " GRID_WORKSPACE "; "
        "mov.b64 {half2, half1}, address; ld.global.u32 mask, [" GRID_WORKSPACE
        "+%d]; and.b32 \\1, half\\2, mask; }",
        GRID_COOPERATES);
    g_autofree char *lowered = g_regex_replace(reading, ptx, -1, 0, replacement, 0, NULL);
    GString *declared = g_string_new(lowered);
    g_string_replace(declared, ".address_size 64",
                     ".address_size 64\n.visible .global .align 8 .b8 " GRID_WORKSPACE "[16];", 1);
    return g_string_free(declared, false);
}

/* The driver would supply cudaGraphSetConditional. A handle is an address here: see runtime/condition.c. */
static char *lower_conditions(const char *ptx)
{
    g_autoptr(GRegex) declaration =
        g_regex_new("\\.extern\\s+\\.func\\s+cudaGraphSetConditional\\b[^;]*;", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(
        declaration, ptx, -1, 0,
        ".func cudaGraphSetConditional(.param .b64 handle, .param .b32 value) { .reg .b64 at; .reg .b32 "
        "word; "
        "ld.param.b64 at, [handle]; ld.param.b32 word, [value]; st.global.b32 [at], word; ret; }",
        0, NULL);
}

/* A pair of 8-bit floats lies in a 16-bit register, and the functions take and return 32 bits. */
static gboolean lower_conversion(const GMatchInfo *match, GString *code, void *context G_GNUC_UNUSED)
{
    enum { TO = 1, FROM, RESULT, FIRST, SECOND };
    g_auto(GStrv) parts = g_match_info_fetch_all(match);
    bool widens = parts[FROM][0] == 'e';
    g_string_append_printf(
        code,
        "{ .reg .b32 word; .param .b32 first; .param .b32 second; .param .b32 result; %s word, %s; "
        "st.param.b32 [first], word; st.param.b32 [second], %s; call (result), fpcompare_%s_%s, (first, "
        "second); "
        "ld.param.b32 word, [result]; %s %s, word; }",
        widens ? "cvt.u32.u16" : "mov.b32", parts[FIRST], parts[SECOND] ? parts[SECOND] : "0", parts[TO],
        parts[FROM], widens ? "mov.b32" : "cvt.u16.u32", parts[RESULT]);
    return false;
}

static char *lower_small_floats(const char *ptx)
{
    g_autoptr(GRegex) conversion =
        g_regex_new("\\bcvt\\.rn\\.(?|satfinite\\.(e4m3x2|e5m2x2)\\.(f32|f16x2)|(f16x2)\\.(e4m3x2|e5m2x2))"
                    "\\s+([^,]+),([^,;]+)(?:,([^,;]+))?;",
                    G_REGEX_RAW, 0, NULL);
    if (!g_regex_match(conversion, ptx, 0, NULL))
        return NULL;
    return g_regex_replace_eval(conversion, ptx, -1, 0, 0, lower_conversion, NULL, NULL);
}

/* A library is built for the oldest architecture that nvcc knows, which is its default, and so links with
 * anything.
 */
static char *library_ptx(const char *source, const struct toolkit *toolkit, GError **error)
{
    const char *arguments = "-ptx -rdc=true -fmad=false -w library.cu -o library.ptx";
    g_autofree char *key = toolkit_key(toolkit, "nvcc", arguments, source), *complaint = NULL;
    char *ptx = key ? cache_get_text(key) : NULL;
    if (ptx)
        return ptx;
    g_autofree char *folder = scratch_make_folder(&toolkit->scratch, error);
    if (!folder || !scratch_write(folder, "library.cu", source, error) ||
        !toolkit_run(toolkit, folder, "nvcc", arguments, &complaint, error))
        return NULL;
    if (complaint)
        fail(error, "nvcc cannot build fpcompare's own device code: %.*s", (int)strcspn(complaint, "\n"),
             complaint);
    ptx = complaint ? NULL : scratch_read(folder, "library.ptx", NULL, error);
    if (ptx && key)
        cache_put_text(key, ptx);
    return ptx;
}

char *lower_ptx(const char *ptx, const struct toolkit *toolkit, GError **error)
{
    static const struct {
        char *(*lower)(const char *ptx);
        const char *library; /* that the lowered code calls */
    } parts[] = {{lower_textures, texture_unit_source},
                 {lower_children, device_runtime_source},
                 {lower_small_floats, small_floats_source}};
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *with_conditions = lower_conditions(ptx);
    g_ptr_array_add(texts, lower_grid_workspace(with_conditions));
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        char *lowered = parts[i].lower(texts->pdata[0]);
        if (!lowered)
            continue;
        g_free(texts->pdata[0]);
        texts->pdata[0] = lowered;
        char *library = library_ptx(parts[i].library, toolkit, error);
        if (!library)
            return NULL;
        g_ptr_array_add(texts, library);
    }
    return texts->len > 1 ? link_ptx(texts) : g_ptr_array_steal_index(texts, 0);
}
