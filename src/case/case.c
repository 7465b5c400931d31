#include "case/case.h"

#include "base/error.h"
#include "base/suggest.h"
#include "base/text.h"
#include "case/files.h"
#include "case/script.h"

#include <string.h>

enum { OUTLINE_ELEMENTS = 1 << 16 };

static bool refuse_name(const char *name, GError **error)
{
    g_auto(GStrv) cases = built_in_cases();
    g_autofree char *with_ending = g_strconcat(name, ".lua", NULL);
    g_autofree char *hint = suggest(name, (const char *const *)cases, -1), *all = g_strjoinv(", ", cases);
    if (g_file_test(with_ending, G_FILE_TEST_IS_REGULAR))
        return fail(error, "no built-in case '%s'; did you mean the file '%s'?", name, with_ending);
    if (*hint)
        return fail(error, "no built-in case '%s'%s", name, hint);
    return fail(error, "no built-in case '%s'; name a .lua file or one of %s", name, all);
}

bool case_is_built_in(const char *name)
{
    g_auto(GStrv) cases = built_in_cases();
    return g_strv_contains((const char *const *)cases, name);
}

static bool find_case(struct plan *plan, const char *name, GError **error)
{
    plan->built_in = case_is_built_in(name);
    if (g_str_has_suffix(name, ".cu") || g_str_has_suffix(name, ".ptx"))
        return fail(error, "%s is a source, not a case; write a case for it with: fpcompare init %s", name,
                    text_shell_word(name));
    bool has_ending = g_str_has_suffix(name, ".lua");
    if (!plan->built_in && !has_ending && !g_file_test(name, G_FILE_TEST_IS_REGULAR))
        return refuse_name(name, error);
    plan->case_path = plan->built_in ? g_strconcat(name, ".lua", NULL) : g_strdup(name);
    plan->name = g_path_get_basename(name);
    if (has_ending && !g_str_equal(plan->name, ".lua"))
        *strrchr(plan->name, '.') = '\0';
    return true;
}

static bool run_script(struct script *script, GError **error)
{
    const struct plan *plan = script->plan;
    const luaL_Reg *functions[] = {setup_functions,   array_functions, first_value_functions,
                                   dataset_functions, value_functions, op_functions};
    g_autoptr(GBytes) text = case_file_read(plan->case_path, plan->built_in, error);
    if (!text)
        return false;
    g_autoptr(GHashTable) launches =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    g_autoptr(GByteArray) key = g_byte_array_new();
    script->launches = launches;
    script->key = key;
    sandbox_open(&script->sandbox, plan->case_path);
    lua_State *lua = script->sandbox.lua;
    lua_pushglobaltable(lua);
    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        luaL_setfuncs(lua, functions[i], 0);
    lua_pop(lua, 1);
    script_add_array_types(lua);
    script_add_tpb(lua);
    bool ran = sandbox_run(&script->sandbox, text, error);
    sandbox_close(&script->sandbox);
    g_free(script->dataset_values);
    return ran;
}

bool case_check_block_size(const struct plan *plan, unsigned tpb, GError **error)
{
    g_autoptr(GString) sizes = g_string_new(NULL);
    for (unsigned i = 0; i < plan->block_sizes->len; i++) {
        unsigned size = g_array_index(plan->block_sizes, unsigned, i);
        if (size == tpb)
            return true;
        g_string_append_printf(sizes, "%s%u", i ? ", " : "", size);
    }
    return !plan->reads_tpb || sizes->len == 0 ||
           fail(error, "%s: its block_sizes do not allow %u threads a block; set --tpb to one of %s",
                plan->case_path, tpb, sizes->str);
}

static bool check_complete(const struct plan *plan, GError **error)
{
    if (!plan->source)
        return fail(error, "%s: the case names no source; begin it with: source \"FILE.cu\"",
                    plan->case_path);
    if (plan->launches->len == 0)
        return fail(
            error, "%s: the case launches no kernel, so there is nothing to compare; %s", plan->case_path,
            case_parameter(plan, "steps") ? "is steps at least 1?" : "add launch(KERNEL, SHAPE, ARG...)");
    return true;
}

/* They come after the case's own macros, so they win; and before its folders, for the same reason. */
static bool add_compiler_settings(struct plan *plan, const struct settings *settings, GError **error)
{
    for (char **define = settings->defines; define && *define; define++)
        g_ptr_array_add(plan->defines, g_strconcat(*define, strchr(*define, '=') ? "" : "=1", NULL));
    for (int i = 0; settings->includes && settings->includes[i]; i++) {
        if (!g_file_test(settings->includes[i], G_FILE_TEST_IS_DIR))
            return fail(error, "-I %s: there is no such folder", settings->includes[i]);
        g_ptr_array_insert(plan->includes, i, g_strdup(settings->includes[i]));
    }
    return true;
}

static struct plan *load(const char *name, struct script *script, GError **error)
{
    const struct settings *settings = script->settings;
    struct plan *plan = script->plan = plan_new();
    if (find_case(plan, name, error) && run_script(script, error) && check_complete(plan, error) &&
        add_compiler_settings(plan, settings, error))
        return plan;
    plan_free(plan);
    return NULL;
}

struct plan *case_load(const char *name, const struct settings *settings, GError **error)
{
    return load(name, &(struct script){.settings = settings, .fill_limit = SIZE_MAX}, error);
}

struct plan *case_outline(const char *name, const struct settings *settings, GError **error)
{
    struct script script = {.settings = settings, .fill_limit = OUTLINE_ELEMENTS};
    struct plan *plan = load(name, &script, error);
    if (plan || !script.cut_short || script.out_of_room)
        return plan;
    g_clear_error(error);
    return case_load(name, settings, error);
}

struct plan *case_from_source(const char *path, const struct settings *settings, GError **error)
{
    struct plan *plan = plan_new();
    plan->case_path = g_strdup(path);
    plan->source_path = g_strdup(path);
    plan->source = case_file_read(path, false, error);
    if (plan->source && add_compiler_settings(plan, settings, error))
        return plan;
    plan_free(plan);
    return NULL;
}

const char *case_assigned_value(const char *assignment, const char *name)
{
    size_t length = strlen(name);
    return strncmp(assignment, name, length) == 0 && assignment[length] == '=' ? assignment + length + 1
                                                                               : NULL;
}

const char *case_parameter(const struct plan *plan, const char *name)
{
    const char *value = NULL;
    for (unsigned i = 0; !value && i < plan->parameters->len; i++)
        value = case_assigned_value(plan->parameters->pdata[i], name);
    return value;
}

static char *assigned_name(const char *assignment)
{
    return g_strndup(assignment, strcspn(assignment, "="));
}

static GPtrArray *parameter_names(const struct plan *const *plans, size_t count)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++)
        for (unsigned j = 0; j < plans[i]->parameters->len; j++) {
            g_autofree char *name = assigned_name(plans[i]->parameters->pdata[j]);
            if (!g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
                g_ptr_array_add(names, g_steal_pointer(&name));
        }
    g_ptr_array_add(names, NULL);
    return names;
}

bool case_check_parameters(const struct plan *const *plans, size_t count, const struct settings *settings,
                           GError **error)
{
    g_autoptr(GPtrArray) list = parameter_names(plans, count);
    const char *const *names = (const char *const *)list->pdata;
    for (char **assignment = settings->parameters; assignment && *assignment; assignment++) {
        g_autofree char *name = assigned_name(*assignment);
        if (g_strv_contains(names, name))
            continue;
        g_autofree char *hint = suggest(name, names, -1), *all = g_strjoinv(", ", (char **)list->pdata);
        g_autofree char *subject =
            count == 1 ? g_strconcat(plans[0]->name, " reads no", NULL) : g_strdup("no chosen case reads a");
        if (*hint)
            return fail(error, "%s parameter '%s'%s", subject, name, hint);
        return fail(error, "%s parameter '%s'; %s%s", subject, name,
                    *all ? "the parameters are " : "a case reads one with param(NAME, DEFAULT)", all);
    }
    return true;
}
