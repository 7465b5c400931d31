#include "case/files.h"
#include "cli/commands.h"
#include "cli/source.h"
#include "compile/survey.h"
#include "machine.h"
#include "report/json.h"
#include "report/terminal.h"
#include "result/statement.h"

#include <string.h>

/* The comment on a line of the case file, or "". */
static const char *comment_on(const struct plan *plan, int line)
{
    g_autoptr(GBytes) script = case_file_read(plan->case_path, plan->built_in, NULL);
    g_autofree char *text = line_in_text(script ? g_bytes_get_data(script, NULL) : NULL, line);
    char *comment = strstr(text, "-- ");
    return comment ? text_format("%s", g_strchug(comment + strlen("--"))) : "";
}

static const char *parameter_comment(const struct plan *plan, unsigned index)
{
    return comment_on(plan, g_array_index(plan->parameter_lines, int, index));
}

static json_object *case_json(const struct plan *plan)
{
    json_object *object = json_object_new_object(), *parameters = json_object_new_array();
    json_set_text(object, "name", plan->name);
    json_set_text(object, "description", comment_on(plan, 1));
    for (unsigned i = 0; i < plan->parameters->len; i++) {
        g_auto(GStrv) parts = g_strsplit(plan->parameters->pdata[i], "=", 2);
        json_object *parameter = json_object_new_object();
        json_set_text(parameter, "name", parts[0]);
        json_set_text(parameter, "default", parts[1]);
        json_set_text(parameter, "description", parameter_comment(plan, i));
        json_append(parameters, parameter);
    }
    json_set(object, "parameters", parameters);
    json_set(object, "kernels", json_texts(plan->kernels));
    return object;
}

static void print_case(const struct plan *plan)
{
    int width = 0;
    for (unsigned i = 0; i < plan->parameters->len; i++)
        width = MAX(width, text_width(escaped(plan->parameters->pdata[i])));
    print_hanging(text_format("%s  ", styled(STYLE_BOLD, escaped(plan->name))), escaped(comment_on(plan, 1)));
    for (unsigned i = 0; i < plan->parameters->len; i++) {
        const char *setting = escaped(plan->parameters->pdata[i]),
                   *comment = escaped(parameter_comment(plan, i));
        print_hanging(text_format("  %s%*s", setting, *comment ? width - text_width(setting) + 2 : 0, ""),
                      comment);
    }
}

static enum status list_cases(const struct invocation *invocation, GError **error)
{
    g_auto(GStrv) names = invocation->operand_count ? g_strdupv(invocation->operands) : built_in_cases();
    struct settings settings = source_settings(invocation);
    json_object *root = json_object_new_object(), *cases = json_object_new_array();
    json_set(root, "cases", cases);
    for (char **name = names; *name && !*error; name++) {
        struct plan *plan = case_outline(*name, &settings, error);
        if (plan && invocation->json)
            json_append(cases, case_json(plan));
        else if (plan)
            print_case(plan);
        plan_free(plan);
    }
    if (invocation->json && !*error)
        json_finish(root);
    else
        json_object_put(root);
    source_settings_clear(&settings);
    return STATUS_SAME;
}

/* Why not all three sides can run a kernel, or NULL. Static kernels have another symbol in each build. */
static const char *obstacle(const struct survey *survey, const struct build *host,
                            const struct surveyed_kernel *kernel)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *wanted = cxx_signature(kernel->function->name);
    machine_can_run(survey->build->module, kernel->function->name, &error);
    for (unsigned i = 0; !error && i < host->module->functions->len; i++) {
        const struct ptx_function *function = host->module->functions->pdata[i];
        g_autofree char *signature =
            function->is_kernel && function->is_defined ? cxx_signature(function->name) : NULL;
        if (g_strcmp0(signature, wanted) == 0)
            machine_can_run(host->module, function->name, &error);
    }
    return error ? text_format("%s", error->message) : NULL;
}

static json_object *kernel_json(const char *name, char **parameters, const struct declaration *declaration)
{
    json_object *object = json_object_new_object(), *list = json_object_new_array();
    for (; *parameters; parameters++)
        json_append(list, json_text(*parameters));
    json_set_text(object, "name", name);
    json_set(object, "parameters", list);
    if (declaration) {
        json_set_text(object, "file", declaration->location.file);
        json_set_count(object, "line", (uint64_t)declaration->location.line);
    }
    return object;
}

static void print_kernels_json(const struct survey *survey, const struct build *host)
{
    json_object *root = json_object_new_object(), *kernels = json_object_new_array(),
                *templates = json_object_new_array();
    for (unsigned i = 0; i < survey->kernels->len; i++) {
        const struct surveyed_kernel *kernel = &g_array_index(survey->kernels, struct surveyed_kernel, i);
        const char *reason = obstacle(survey, host, kernel);
        json_object *object = kernel_json(kernel->name, kernel->parameters, kernel->declaration);
        json_set_flag(object, "supported", !reason);
        if (reason)
            json_set_text(object, "reason", reason);
        json_append(kernels, object);
    }
    for (unsigned i = 0; i < survey->templates->len; i++) {
        const struct declaration *template = survey->templates->pdata[i];
        json_append(templates, kernel_json(template->name, template->parameters, template));
    }
    json_set(root, "kernels", kernels);
    json_set(root, "templates", templates);
    json_finish(root);
}

static void print_signature(const char *indent, const char *name, char **parameters)
{
    g_autofree char *list = g_strjoinv(", ", parameters);
    print_hanging(text_format("%s%s(", indent, styled(STYLE_BOLD, escaped(name))),
                  text_format("%s)", escaped(list)));
}

static void print_kernels(const struct survey *survey, const struct build *host, const char *path)
{
    for (unsigned i = 0; i < survey->kernels->len; i++) {
        const struct surveyed_kernel *kernel = &g_array_index(survey->kernels, struct surveyed_kernel, i);
        const char *reason = obstacle(survey, host, kernel);
        print_signature("", kernel->name, kernel->parameters);
        if (reason)
            print_hanging(text_format("  %s ", styled(STYLE_BAD, "not supported:")), escaped(reason));
    }
    if (survey->templates->len)
        print_wrapped(
            0, "Templates that nothing instantiates; a case gives their arguments, as in \"NAME<double>\":");
    for (unsigned i = 0; i < survey->templates->len; i++) {
        const struct declaration *template = survey->templates->pdata[i];
        print_signature("  ", template->name, template->parameters);
    }
    if (survey->kernels->len + survey->templates->len == 0)
        printf("%s defines no __global__ function.\n", escaped(path));
}

static bool list_kernels(const struct invocation *invocation, struct compiler *compiler, struct plan *plan,
                         GError **error)
{
    const struct variant for_host = {.kind = BUILD_HOST};
    struct survey survey;
    compiler_start(compiler, plan, &for_host);
    const struct build *host =
        survey_take(&survey, compiler, plan, error) ? compiler_get(compiler, plan, &for_host, error) : NULL;
    if (host && invocation->json)
        print_kernels_json(&survey, host);
    else if (host)
        print_kernels(&survey, host, plan->source_path);
    survey_clear(&survey);
    return host != NULL;
}

static enum status list(const struct invocation *invocation, GError **error)
{
    const char *name = invocation->operands[0];
    bool is_source = name && g_regex_match_simple("\\.(cuh?|ptx|[ch](pp)?|cc)$", name, G_REGEX_RAW, 0);
    return is_source ? with_source(invocation, list_kernels, error) : list_cases(invocation, error);
}

const struct command list_command = {
    .name = "list",
    .operands = "[CASE | FILE.cu]",
    .summary = "list the built-in cases, or a file's kernels",
    .description = "Lists the built-in cases, or one case, with the parameters that --set can change.\n"
                   "For a .cu or .ptx file, lists its kernels, and says which cannot run on all three sides.",
    .examples = "fpcompare list\n"
                "fpcompare list diffuse.cu --json",
    .max_operands = 1,
    .options = {source_options},
    .run = list,
};
