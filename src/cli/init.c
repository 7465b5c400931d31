#include "base/path.h"
#include "cli/commands.h"
#include "cli/source.h"
#include "compile/starter.h"
#include "report/json.h"
#include "report/terminal.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const struct option_spec init_options[] = {
    {'o', "output", "FILE",
     "write the case to FILE, or with - to standard output (default: beside the source)"},
    {0},
};

static char *case_path(const struct invocation *invocation)
{
    for (int i = invocation->option_count - 1; i >= 0; i--)
        if (invocation->options[i].id == 'o')
            return g_strdup(invocation->options[i].value);
    const char *source = invocation->operands[0], *dot = strrchr(source, '.');
    return g_strdup_printf("%.*s.lua",
                           (int)(dot && !strchr(dot, '/') ? (size_t)(dot - source) : strlen(source)), source);
}

static void append_lua_string(GString *text, const char *value)
{
    g_string_append_c(text, '"');
    for (; *value; value++)
        if (g_ascii_iscntrl(*value))
            g_string_append_printf(text, "\\x%02x", *value);
        else
            g_string_append_printf(text, "%s%c", strchr("\"\\", *value) ? "\\" : "", *value);
    g_string_append_c(text, '"');
}

static char *write_preamble(const struct plan *plan, const char *output)
{
    g_autofree char *from = g_path_get_dirname(output), *folder = g_path_get_dirname(plan->source_path);
    g_autofree char *way = path_between(from, folder), *name = g_path_get_basename(plan->source_path);
    g_autofree char *source = g_strconcat(way, name, NULL);
    GString *text = g_string_new("source ");
    append_lua_string(text, source);
    for (unsigned i = 0; i < plan->includes->len; i++) {
        g_autofree char *include = path_between(from, plan->includes->pdata[i]);
        append_lua_string(g_string_append(text, "\ninclude("), *include ? include : ".");
        g_string_append_c(text, ')');
    }
    for (unsigned i = 0; i < plan->defines->len; i++) {
        g_auto(GStrv) parts = g_strsplit(plan->defines->pdata[i], "=", 2);
        append_lua_string(g_string_append(text, "\ndefine("), parts[0]);
        append_lua_string(g_string_append(text, ", "), parts[1]);
        g_string_append_c(text, ')');
    }
    return g_string_free(g_string_append_c(text, '\n'), false);
}

static bool create(const char *path, const char *text, GError **error)
{
    FILE *file = fopen(path, "wx");
    if (!file && errno == EEXIST)
        return fail(error, "%s exists already; remove it, or name another file with -o", path);
    bool written = file && fputs(text, file) >= 0;
    if (file && fclose(file) == 0 && written)
        return true;
    fail(error, "cannot write %s: %s", path, g_strerror(errno));
    if (file)
        unlink(path);
    return false;
}

static bool write_case(const struct invocation *invocation, struct compiler *compiler, struct plan *plan,
                       GError **error)
{
    g_autofree char *path = case_path(invocation), *preamble = write_preamble(plan, path);
    g_autofree char *text = starter_write(compiler, plan, preamble, error);
    bool to_file = !g_str_equal(path, "-");
    if (!text || (to_file && !create(path, text, error)))
        return false;
    if (invocation->json) {
        json_object *root = json_object_new_object();
        json_set_text(root, "case", to_file ? path : NULL);
        json_set_text(root, "text", text);
        json_finish(root);
    } else if (to_file) {
        printf(
            "Wrote %s. Make its sizes, values and launches match your program, then:\n  fpcompare run %s\n",
            escaped(path), escaped(text_shell_word(path)));
    } else {
        fputs(text, stdout);
    }
    return true;
}

static enum status init(const struct invocation *invocation, GError **error)
{
    return with_source(invocation, write_case, error);
}

const struct command init_command = {
    .name = "init",
    .operands = "FILE.cu",
    .summary = "write a starter case for your own kernels",
    .description =
        "Writes FILE.lua, a commented case that launches each kernel of FILE.cu once, with arrays and "
        "numbers guessed from its signature. It never replaces a file.",
    .examples = "fpcompare init diffuse.cu\n"
                "fpcompare init src/solver.cu -I include -D REAL=double -o solver.lua",
    .min_operands = 1,
    .max_operands = 1,
    .options = {init_options, source_options},
    .run = init,
};
