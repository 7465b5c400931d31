#include "compile/starter.h"

#include "compile/survey.h"

#include <string.h>

enum { MAX_LOCALS = 180 }; /* Lua allows 200 */

struct starter {
    GString *values, *launches;
    GHashTable *variables; /* from "KIND NAME" to the Lua variable */
    GHashTable *taken;     /* those variables */
    int rank;              /* of every array */
};

static bool is_taken(const struct starter *starter, const char *name)
{
    static const char *const reserved[] = {
        "and",      "elseif",    "end",  "function", "in",      "local",  "nil",     "not",
        "or",       "repeat",    "then", "until",    "source",  "param",  "array",   "launch",
        "constant", "copy",      "fill", "step",     "compare", "expect", "dataset", "uniform",
        "tpb",      "undefined", "n",    "steps",    "math",    NULL};
    return g_strv_contains(reserved, name) || g_hash_table_contains(starter->taken, name);
}

/* Kernels that use one name with one type share a variable. Sets *is_new if it has no value yet. */
static const char *variable_for(struct starter *starter, const char *name, const char *kind, bool *is_new)
{
    char *key = g_strconcat(kind, " ", name, NULL), *variable = g_hash_table_lookup(starter->variables, key);
    *is_new = !variable;
    if (variable) {
        g_free(key);
        return variable;
    }
    variable = g_strdup(name);
    for (int suffix = 1; is_taken(starter, variable); suffix++) {
        g_free(variable);
        variable = g_strdup_printf("%s%d", name, suffix);
    }
    g_string_append_printf(
        starter->values, "%s%s = ", g_hash_table_size(starter->taken) < MAX_LOCALS ? "local " : "", variable);
    g_hash_table_insert(starter->variables, key, variable);
    g_hash_table_add(starter->taken, variable);
    return variable;
}

static const char *add_array(struct starter *starter, const char *name, const struct cxx_type *type)
{
    static const char *const extents[] = {"n", "n, n", "n, n, n"};
    enum element_type element = cxx_element_type(&type->target);
    unsigned per_element = type->total_size / (unsigned)element_size(element);
    bool is_new;
    const char *variable = variable_for(starter, name, element_name(element), &is_new);
    if (!is_new)
        return variable;
    g_string_append_printf(starter->values, "array(\"%s\", \"%s\", {%s", variable, element_name(element),
                           extents[starter->rank - 1]);
    if (per_element > 1)
        g_string_append_printf(starter->values, ", %u", per_element);
    if (element_is_float(element))
        g_string_append_printf(starter->values, "}, uniform(0, 1, %u))\n", g_hash_table_size(starter->taken));
    else
        g_string_append(starter->values, "})\n");
    return variable;
}

/* A whole number is taken for a size, unless its name is a usual one for something else. */
static bool is_size(const char *name)
{
    return !name || !g_regex_match_simple(
                        "^[ijt]$|^(it|inc.|id|dir)$|iter|step|colou?r|parity|phase|offset|start|first|"
                        "begin|mode|flag|axis|level|radius|seed|index",
                        name, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

static const char *written_parameter(const struct surveyed_kernel *kernel, unsigned index)
{
    return index < g_strv_length(kernel->parameters) ? kernel->parameters[index] : "";
}

static const char *add_number(struct starter *starter, const char *name, const struct cxx_object *type)
{
    const char *guess = is_size(name) && type->size > 1 ? "n" : "1";
    if (cxx_is_float(type))
        guess = "0.1";
    if (type->kind == CXX_BOOL)
        guess = "true";
    if (g_str_equal(name, "n") && g_str_equal(guess, "n"))
        return "n";
    bool is_new;
    const char *variable = variable_for(starter, name, guess, &is_new);
    if (is_new)
        g_string_append_printf(starter->values, "param(\"%s\", %s)\n", variable, guess);
    return variable;
}

/* The members are known only as far as the kernel's loads show them. */
static void append_struct(GString *text, const struct ptx_function *kernel, unsigned parameter,
                          const struct cxx_object *type)
{
    g_string_append(text, "struct{");
    for (size_t offset = 0; offset < type->size;) {
        enum element_type member = type->align < sizeof(int32_t) ? ELEMENT_U8 : ELEMENT_I32;
        cxx_float_member(kernel, parameter, offset, &member);
        g_string_append_printf(text, "%s{\"%s\", %s}", offset ? ", " : "", element_name(member),
                               element_is_float(member) ? "0.1" : "0");
        offset += element_size(member);
    }
    g_string_append(text, "} --[[ a guess: list the real members, and an array for each pointer ]]");
}

static bool mentions(const struct ptx_function *kernel,
                     bool (*test)(const struct ptx_operand *, const char *), const char *word)
{
    for (unsigned i = 0; i < kernel->statements->len; i++) {
        const struct ptx_statement *statement = &g_array_index(kernel->statements, struct ptx_statement, i);
        for (size_t j = 0; j < statement->operand_count; j++)
            if (test(&statement->operands[j], word))
                return true;
    }
    return false;
}

static bool is_register(const struct ptx_operand *operand, const char *name)
{
    return operand->kind == OPERAND_NAME && g_str_equal(operand->name, name);
}

static bool is_dynamic_shared(const struct ptx_operand *operand, G_GNUC_UNUSED const char *word)
{
    return operand->kind == OPERAND_VARIABLE && operand->variable->space == SPACE_SHARED &&
           operand->variable->size == 0;
}

static int axes_of(const struct ptx_function *kernel)
{
    return mentions(kernel, is_register, "%tid.z") ? 3 : mentions(kernel, is_register, "%tid.y") ? 2 : 1;
}

/* With two sizes a kernel probably works on a matrix. */
static int rank_of(const struct surveyed_kernel *kernel, const GArray *types)
{
    int sizes = 0;
    for (unsigned i = 0; i < types->len; i++) {
        enum cxx_kind kind = g_array_index(types, struct cxx_type, i).self.kind;
        g_autofree char *name = survey_parameter_name(written_parameter(kernel, i));
        sizes += (kind == CXX_SIGNED || kind == CXX_UNSIGNED) && is_size(name);
    }
    return MAX(axes_of(kernel->function), MIN(sizes, 2));
}

static void add_launch(struct starter *starter, const struct surveyed_kernel *kernel, const GArray *types)
{
    static const char *const threads[] = {"n", "{n, n}", "{n, n, n}"};
    GString *text = starter->launches;
    g_autofree char *list = g_strjoinv(", ", kernel->parameters);
    g_string_append_printf(
        text, "  -- %s(%s)\n  launch(\"%s\", {threads = %s%s}", kernel->name, list, kernel->name,
        threads[axes_of(kernel->function) - 1],
        mentions(kernel->function, is_dynamic_shared, NULL) ? ", shared = 32768 --[[ bytes ]]" : "");
    for (unsigned i = 0; i < types->len; i++) {
        const struct cxx_type *type = &g_array_index(types, struct cxx_type, i);
        g_autofree char *known = survey_parameter_name(written_parameter(kernel, i)),
                        *name = known ? g_strdup(known) : g_strdup_printf("argument%u", i + 1);
        g_string_append(text, ", ");
        if (type->self.kind == CXX_STRUCT)
            append_struct(text, kernel->function, i, &type->self);
        else if (type->self.kind == CXX_POINTER ||
                 (type->self.kind == CXX_BITS && type->self.size == sizeof(uint64_t)))
            g_string_append(text, add_array(starter, name, type));
        else
            g_string_append(text, add_number(starter, name, &type->self));
    }
    g_string_append(text, ")\n");
}

static void list_constants(GString *text, const struct ptx_module *module)
{
    for (unsigned i = 0; i < module->variables->len; i++) {
        const struct ptx_variable *variable = module->variables->pdata[i];
        g_autofree char *name = cxx_demangle(variable->name, NULL);
        if (variable->space == SPACE_CONST && !variable->initial)
            g_string_append_printf(text, "-- constant(\"%s\", %s) -- %zu bytes, zero until this is set\n",
                                   name, variable->is_array ? "{...}" : "VALUE", variable->size);
    }
}

static const GArray *types_of(const struct build *build, const struct ptx_function *kernel)
{
    unsigned index;
    return g_ptr_array_find_with_equal_func(build->kernels, kernel->name, g_str_equal, &index)
               ? build->kernel_types->pdata[index]
               : NULL;
}

static void add_launches(struct starter *starter, const struct survey *survey)
{
    const struct surveyed_kernel *kernels = (const void *)survey->kernels->data;
    for (unsigned i = 0; i < survey->kernels->len; i++) {
        const GArray *types = types_of(survey->build, kernels[i].function);
        starter->rank = MAX(starter->rank, types ? rank_of(&kernels[i], types) : 1);
    }
    for (unsigned i = 0; i < survey->kernels->len; i++)
        if (types_of(survey->build, kernels[i].function))
            add_launch(starter, &kernels[i], types_of(survey->build, kernels[i].function));
    for (unsigned i = 0; i < survey->templates->len; i++) {
        const struct declaration *template = survey->templates->pdata[i];
        g_autofree char *list = g_strjoinv(", ", template->parameters);
        g_string_append_printf(starter->launches,
                               "  -- A template, which needs its arguments: %s(%s)\n"
                               "  -- launch(\"%s<...>\", {threads = n}, ...)\n",
                               template->name, list, template->name);
    }
}

static char *compose(const struct survey *survey, const char *preamble)
{
    static const int sizes[] = {1024, 64, 16};
    g_autoptr(GString) values = g_string_new(NULL), launches = g_string_new(NULL);
    g_autoptr(GHashTable) variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    struct starter starter = {values, launches, variables, taken, 1};
    add_launches(&starter, survey);
    list_constants(values, survey->build->module);
    return g_strdup_printf(
        "-- Sizes, values and launches below are guesses: make them match your program. See "
        "fpcompare-case(5).\n"
        "%s\n"
        "-- --set NAME=VALUE changes a param. An array starts as zeros, or from a number, a list, a function "
        "of\n"
        "-- its indices, uniform(LO, HI, SEED), dataset(\"input.h5\", \"/x\") or undefined.\n"
        "local n = param(\"n\", %d)\n"
        "%s\n"
        "-- {threads = N} covers N threads with blocks of --tpb; {grid = G, block = B} is <<<G, B>>>.\n"
        "for _ = 1, param(\"steps\", 1) do\n"
        "%s"
        "  step()\n"
        "end\n\n"
        "-- Every array that a launch wrote is reported, unless you choose: compare(ARRAY, ...)\n"
        "-- To check against what your CPU program got: expect(ARRAY, dataset(\"cpu.h5\", \"/x\"))\n",
        preamble, sizes[starter.rank - 1], values->str, launches->str);
}

/* Keeps the name among the plan's kernels if the source compiles with it. */
static void try_kernel(struct compiler *compiler, struct plan *plan, char *name)
{
    g_ptr_array_add(plan->kernels, name);
    if (!compiler_get(compiler, plan, &survey_variant, NULL))
        g_ptr_array_set_size(plan->kernels, (int)plan->kernels->len - 1);
}

/* Only a build that names a kernel knows its types. An instance for a lambda cannot be named. */
static void name_kernels(struct compiler *compiler, struct plan *plan, const struct survey *survey)
{
    for (unsigned i = 0; i < survey->kernels->len; i++) {
        const char *name = g_array_index(survey->kernels, struct surveyed_kernel, i).name;
        if (!strchr(name, '{') && !strstr(name, "__nv_"))
            g_ptr_array_add(plan->kernels, g_strdup(name));
    }
    for (unsigned i = 0; i < survey->templates->len; i++)
        try_kernel(
            compiler, plan,
            g_strconcat(((const struct declaration *)survey->templates->pdata[i])->name, "<double>", NULL));
}

char *starter_write(struct compiler *compiler, struct plan *plan, const char *preamble, GError **error)
{
    struct survey found, named = {0};
    char *text = NULL;
    if (survey_take(&found, compiler, plan, error) &&
        (found.kernels->len + found.templates->len > 0 ||
         fail(error, "%s defines no __global__ function", plan->source_path))) {
        name_kernels(compiler, plan, &found);
        text = survey_take(&named, compiler, plan, error) ? compose(&named, preamble) : NULL;
    }
    survey_clear(&named);
    survey_clear(&found);
    return text;
}
