#include "compile/unit.h"

#include "case/files.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <string.h>
#include <unistd.h>

/* Link N leads to folder N of the unit. */
#define LINK "fpcompare_folder_"

static void clear_use(void *use)
{
    g_free(((struct use *)use)->name);
}

static GArray *uses_new(const GPtrArray *names)
{
    GArray *uses = g_array_new(false, false, sizeof(struct use));
    g_array_set_clear_func(uses, clear_use);
    for (unsigned i = 0; i < names->len; i++) {
        struct use use = {g_strdup(names->pdata[i]), 0};
        g_array_append_val(uses, use);
    }
    return uses;
}

static void note_first_lines(struct unit *unit, const struct plan *plan)
{
    for (unsigned i = plan->launches->len; i-- > 0;) {
        const struct plan_launch *launch = plan->launches->pdata[i];
        g_array_index(unit->kernels, struct use, launch->kernel).line = launch->line;
    }
    for (unsigned i = plan->constants->len; i-- > 0;) {
        const struct plan_constant *constant = plan->constants->pdata[i];
        g_array_index(unit->variables, struct use, constant->variable).line = constant->line;
    }
}

struct unit *unit_new(const struct toolkit *toolkit, const struct plan *plan)
{
    struct unit *unit = g_new(struct unit, 1);
    *unit = (struct unit){.toolkit = toolkit,
                          .case_path = g_strdup(plan->case_path),
                          .source_path = g_strdup(plan->source_path),
                          .source = g_bytes_ref(plan->source),
                          .built_in = plan->built_in,
                          .defines = g_ptr_array_new_with_free_func(g_free),
                          .folders = g_ptr_array_new_with_free_func(g_free),
                          .kernels = uses_new(plan->kernels),
                          .variables = uses_new(plan->variables)};
    for (unsigned i = 0; i < plan->defines->len; i++)
        g_ptr_array_add(unit->defines, g_strdup(plan->defines->pdata[i]));
    g_ptr_array_add(unit->folders, g_path_get_dirname(plan->source_path));
    for (unsigned i = 0; i < plan->includes->len; i++) {
        /* nvcc has CUDA's own headers already, and they must not pass for the user's. */
        g_autofree char *runtime = g_build_filename(plan->includes->pdata[i], "cuda_runtime.h", NULL);
        if (!g_file_test(runtime, G_FILE_TEST_EXISTS))
            g_ptr_array_add(unit->folders, g_strdup(plan->includes->pdata[i]));
    }
    note_first_lines(unit, plan);
    return unit;
}

void unit_free(struct unit *unit)
{
    g_array_unref(unit->variables);
    g_array_unref(unit->kernels);
    g_ptr_array_unref(unit->folders);
    g_ptr_array_unref(unit->defines);
    g_bytes_unref(unit->source);
    g_free(unit->source_path);
    g_free(unit->case_path);
    g_free(unit->folder);
    g_free(unit);
}

bool unit_is_ptx(const struct unit *unit)
{
    return g_str_has_suffix(unit->source_path, ".ptx");
}

static bool fail_to_make(const char *path, GError **error)
{
    return fail(error, "cannot make %s: %s; set TMPDIR", path, g_strerror(errno));
}

static bool write_built_ins(const char *folder, GError **error)
{
    if (g_mkdir(folder, 0700) != 0)
        return fail_to_make(folder, error);
    for (const struct built_in_file *file = built_in_files; file->name; file++)
        if (!g_str_has_suffix(file->name, ".lua") && !scratch_write(folder, file->name, file->text, error))
            return false;
    return true;
}

static bool link_folder(const char *link, const char *folder, GError **error)
{
    g_autofree char *here = g_get_current_dir();
    g_autofree char *target = g_build_filename(g_path_is_absolute(folder) ? "/" : here, folder, NULL);
    return symlink(target, link) == 0 || fail_to_make(link, error);
}

bool unit_make_folder(struct unit *unit, GError **error)
{
    unit->folder = scratch_make_folder(&unit->toolkit->scratch, error);
    bool made = unit->folder != NULL;
    for (unsigned i = 0; made && i < unit->folders->len; i++) {
        g_autofree char *link = g_strdup_printf("%s/" LINK "%u", unit->folder, i);
        made = i == 0 && unit->built_in ? write_built_ins(link, error)
                                        : link_folder(link, unit->folders->pdata[i], error);
    }
    return made;
}

static bool add_defines(const struct unit *unit, GString *wrapper, GError **error)
{
    for (unsigned i = 0; i < unit->defines->len; i++) {
        const char *define = unit->defines->pdata[i];
        if (!g_regex_match_simple("^[A-Za-z_]\\w*(\\([\\w ,.]*\\))?=[^\\r\\n]*(?<!\\\\)\\z", define,
                                  G_REGEX_RAW, 0))
            return fail(error, "%s: the macro '%s' must be NAME or NAME=VALUE, on one line", unit->case_path,
                        define);
        int name = (int)strcspn(define, "(="), head = (int)strcspn(define, "=");
        g_string_append_printf(wrapper, "#undef %.*s\n#define %.*s %s\n", name, define, head, define,
                               define + head + 1);
    }
    return true;
}

char *unit_compile(const struct unit *unit, const char *step, const char *flags, const char *before,
                   const char *after, char **complaint, GError **error)
{
    *complaint = NULL;
    g_autofree char *name = g_path_get_basename(unit->source_path);
    if (strpbrk(name, "\"\r\n")) {
        fail(error, "%s: nvcc cannot read a file with a quote or a line break in its name; rename it",
             unit->source_path);
        return NULL;
    }
    g_autoptr(GString) wrapper = g_string_new(NULL);
    if (!add_defines(unit, wrapper, error))
        return NULL;
    g_string_append_printf(wrapper, "#include \"" LINK "0/%s\"\n%s", name, after);
    g_autoptr(GString) search_flags = g_string_new(NULL);
    g_string_printf(search_flags, " -arch=%s" COMMON_FLAGS, unit->toolkit->arch);
    for (unsigned i = 1; i < unit->folders->len; i++)
        g_string_append_printf(search_flags, " -I" LINK "%u", i);
    const struct nvcc_request request = {step, flags, search_flags->str, before, wrapper->str};
    return nvcc_compile(unit, &request, complaint, error);
}

/* A header that the source names by its full path is the user's too, unless it is the system's or CUDA's. */
static bool is_users(const struct unit *unit, const char *path)
{
    const char *root = unit->toolkit->root;
    return g_path_is_absolute(path) && !g_str_has_prefix(path, "/usr/") && !strstr(path, "/include/") &&
           !strstr(path, strrchr(unit->toolkit->scratch.path, '/')) &&
           !(root && g_str_has_prefix(path, root));
}

const char *unit_name_file(const char *path, void *context)
{
    const struct unit *unit = context;
    if (unit_is_ptx(unit))
        return strstr(path, "/include/") ? NULL : g_intern_string(path);
    const char *link = strstr(path, LINK);
    if (!link)
        return is_users(unit, path) ? g_intern_string(path) : NULL;
    char *rest;
    guint64 index = g_ascii_strtoull(link + strlen(LINK), &rest, 10);
    if (index >= unit->folders->len || *rest != '/')
        return NULL;
    const char *folder = unit->folders->pdata[index];
    g_autofree char *name =
        g_str_equal(folder, ".") ? g_strdup(rest + 1) : g_build_filename(folder, rest, NULL);
    return g_intern_string(name);
}
