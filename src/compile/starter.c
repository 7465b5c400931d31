#include "compile/starter.h"

#include "base/text.h"
#include "compile/survey.h"

#include <string.h>

enum { MAX_LOCALS = 180 }; /* Lua allows 200 */

struct starter {
    struct compiler *compiler;
    const struct plan *plan;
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
        "tpb",      "undefined", "n",    "steps",    "math",    "struct", NULL};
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

/* Pointers are left out of an array's type, since addresses differ from side to side. */
static bool holds_numbers(const struct data_type *type)
{
    for (unsigned i = 0; type && type->kind == DATA_STRUCT && i < type->members->len; i++)
        if (holds_numbers(g_array_index(type->members, struct data_member, i).type))
            return true;
    return type && type->kind == DATA_NUMBER;
}

static const char *type_text(struct starter *starter, const struct data_type *type, size_t *align);

static void append_shape(GString *text, const struct shape *shape)
{
    for (int axis = 0; axis < shape->rank; axis++)
        g_string_append_printf(text, "%s%" G_GUINT64_FORMAT, axis == 0 && shape->rank > 1 ? ", {" : ", ",
                               shape->extent[axis]);
    g_string_append(text, shape->rank > 1 ? "}" : "");
}

/* The table of a struct's members. It states an offset or a size only where the case would not arrive at that
 * by itself, as after alignas. Sets the alignment that the case will take the struct to have. */
static char *members_text(struct starter *starter, const struct data_type *structure, size_t *align)
{
    const char *separator = structure->members->len > 4 ? "\n  " : " ";
    GString *text = g_string_new("{");
    size_t end = 0;
    *align = 1;
    for (unsigned i = 0; i < structure->members->len; i++) {
        const struct data_member *member = &g_array_index(structure->members, struct data_member, i);
        if (!holds_numbers(member->type))
            continue;
        size_t own_align;
        const char *type = type_text(starter, member->type, &own_align);
        g_string_append_printf(text, "%s%s{\"%s\", %s", end ? "," : "",
                               end || *separator == '\n' ? separator : "", member->name, type);
        append_shape(text, &member->shape);
        if (member->offset != data_round_up(end, own_align))
            g_string_append_printf(text, ", offset = %zu", member->offset);
        g_string_append_c(text, '}');
        end = member->offset + data_member_size(member);
        *align = MAX(*align, own_align);
    }
    if (structure->size != data_round_up(end, *align))
        g_string_append_printf(text, ",%ssize = %zu", separator, structure->size);
    return g_string_free(g_string_append(text, *separator == '\n' ? ",\n}" : "}"), false);
}

/* "f64" in quotes, or a variable that holds a struct's members. */
static const char *type_text(struct starter *starter, const struct data_type *type, size_t *align)
{
    *align = type->align;
    if (type->kind == DATA_NUMBER)
        return text_format("\"%s\"", element_name(type->element));
    g_autofree char *members = members_text(starter, type, align);
    /* The compiler makes up a name that begins with _Z for a struct that has none. */
    const char *spelling = type->name && !g_str_has_prefix(type->name, "_Z") ? type->name : "Struct";
    g_autofree char *name = g_strndup(spelling, strcspn(spelling, "<"));
    bool is_new;
    const char *variable = variable_for(starter, name, members, &is_new);
    if (is_new)
        g_string_append_printf(starter->values, "%s\n", members);
    return variable;
}

/* Each of its n, or n by n, places has `per_place` elements. */
static const char *add_array(struct starter *starter, const char *name, const struct data_type *element,
                             size_t per_place)
{
    static const char *const extents[] = {"n", "n, n", "n, n, n"};
    const char *type = type_text(starter, element, &(size_t){0});
    bool is_new;
    const char *variable = variable_for(starter, name, type, &is_new);
    if (!is_new)
        return variable;
    g_string_append_printf(starter->values, "array(\"%s\", %s, {%s", variable, type,
                           extents[starter->rank - 1]);
    if (per_place > 1)
        g_string_append_printf(starter->values, ", %zu", per_place);
    if (element->kind == DATA_STRUCT || element_is_float(element->element))
        g_string_append_printf(starter->values, "}, uniform(0, 1, %u))\n", g_hash_table_size(starter->taken));
    else
        g_string_append(starter->values, "})\n");
    return variable;
}

/* `target` is what the pointer leads to, if its members are known. */
static const char *add_pointer(struct starter *starter, const char *name, const struct cxx_type *pointer,
                               const struct data_type *target)
{
    if (!holds_numbers(target))
        target = data_number(starter->plan->types, cxx_element_type(&pointer->target));
    return add_array(starter, name, target, pointer->total_size / target->size);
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

static const char *guess_number(const char *name, enum element_type type)
{
    if (element_is_float(type))
        return "0.1";
    return is_size(name) && element_size(type) > 1 ? "n" : "1";
}

static const char *add_number(struct starter *starter, const char *name, const struct cxx_object *type)
{
    const char *guess = type->kind == CXX_BOOL ? "true" : guess_number(name, cxx_element_type(type));
    if (g_str_equal(name, "n") && g_str_equal(guess, "n"))
        return "n";
    bool is_new;
    const char *variable = variable_for(starter, name, guess, &is_new);
    if (is_new)
        g_string_append_printf(starter->values, "param(\"%s\", %s)\n", variable, guess);
    return variable;
}

/* A struct by value, written as one flat list. */
struct flat_struct {
    GPtrArray *members; /* Lua */
    size_t end, align;  /* of those so far, as struct{...} lays them out */
};

/* Adds bytes of padding, unless something of that alignment would land on `offset` anyway. */
static void pad_to(struct flat_struct *flat, size_t offset, size_t align)
{
    for (; data_round_up(flat->end, align) < offset; flat->end++)
        g_ptr_array_add(flat->members, "{\"u8\", 0}");
    flat->end = offset;
    flat->align = MAX(flat->align, align);
}

static const char *flat_numbers(struct starter *starter, const struct data_member *member)
{
    const char *name = element_name(member->type->element),
               *guess = guess_number(member->name, member->type->element);
    if (member->shape.rank == 0) {
        const struct cxx_object number = {element_is_float(member->type->element) ? CXX_FLOAT : CXX_SIGNED,
                                          .size = (unsigned)member->type->size};
        return text_format("{\"%s\", %s}", name, add_number(starter, member->name, &number));
    }
    g_autoptr(GString) list = g_string_new(guess);
    for (size_t i = 1; i < shape_count(&member->shape); i++)
        g_string_append_printf(list, ", %s", guess);
    return text_format("{\"%s\", {%s}} --[[ %s ]]", name, list->str, member->name);
}

static void flatten(struct starter *starter, struct flat_struct *flat, const struct data_member *member)
{
    const struct data_type *type = member->type;
    if (type->kind == DATA_NUMBER) {
        pad_to(flat, member->offset, type->size);
        g_ptr_array_add(flat->members, (char *)flat_numbers(starter, member));
        flat->end += data_member_size(member);
        return;
    }
    for (size_t i = 0; i < shape_count(&member->shape); i++) {
        size_t offset = member->offset + i * type->size;
        if (type->kind == DATA_POINTER) {
            const char *name = member->shape.rank ? text_format("%s_%zu", member->name, i) : member->name;
            pad_to(flat, offset, type->size);
            g_ptr_array_add(flat->members,
                            (char *)add_pointer(starter, name, &(struct cxx_type){0}, type->target));
            flat->end += type->size;
        }
        for (unsigned j = 0; type->kind == DATA_STRUCT && j < type->members->len; j++) {
            struct data_member inner = g_array_index(type->members, struct data_member, j);
            inner.offset += offset;
            flatten(starter, flat, &inner);
        }
    }
}

static void append_struct(struct starter *starter, const struct data_type *structure)
{
    g_autoptr(GPtrArray) members = g_ptr_array_new();
    struct flat_struct flat = {members, .align = 1};
    flatten(starter, &flat, &(struct data_member){.type = structure});
    pad_to(&flat, structure->size, flat.align);
    g_ptr_array_add(members, NULL);
    g_autofree char *list = g_strjoinv(", ", (char **)members->pdata);
    g_string_append_printf(starter->launches, "struct{%s}", list);
}

/* In PTX the members are known only as far as the kernel's loads show them. */
static void append_guessed_struct(GString *text, const struct ptx_function *kernel, unsigned parameter,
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

static void append_argument(struct starter *starter, const struct surveyed_kernel *kernel,
                            unsigned kernel_number, unsigned index, const struct cxx_type *type)
{
    g_autofree char *written = survey_parameter_name(written_parameter(kernel, index));
    const char *name = written ? written : text_format("argument%u", index + 1);
    bool is_pointer = type->self.kind == CXX_POINTER ||
                      (type->self.kind == CXX_BITS && type->self.size == sizeof(uint64_t));
    bool may_have_members = type->self.kind == CXX_STRUCT || type->target.kind == CXX_STRUCT ||
                            (is_pointer && type->total_size > type->target.size);
    const struct data_type *known =
        may_have_members ? compiler_parameter_type(starter->compiler, starter->plan, kernel_number, index)
                         : NULL;
    if (type->self.kind == CXX_STRUCT && known)
        append_struct(starter, known);
    else if (type->self.kind == CXX_STRUCT)
        append_guessed_struct(starter->launches, kernel->function, index, &type->self);
    else if (is_pointer)
        g_string_append(starter->launches, add_pointer(starter, name, type, data_target_at(known, 0)));
    else
        g_string_append(starter->launches, add_number(starter, name, &type->self));
}

static void add_launch(struct starter *starter, const struct surveyed_kernel *kernel, unsigned kernel_number,
                       const GArray *types)
{
    static const char *const threads[] = {"n", "{n, n}", "{n, n, n}"};
    GString *text = starter->launches;
    g_autofree char *list = g_strjoinv(", ", kernel->parameters);
    g_string_append_printf(
        text, "  -- %s(%s)\n  launch(\"%s\", {threads = %s%s}", kernel->name, list, kernel->name,
        threads[axes_of(kernel->function) - 1],
        mentions(kernel->function, is_dynamic_shared, NULL) ? ", shared = 32768 --[[ bytes ]]" : "");
    for (unsigned i = 0; i < types->len; i++) {
        g_string_append(text, ", ");
        append_argument(starter, kernel, kernel_number, i, &g_array_index(types, struct cxx_type, i));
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

/* A kernel that the build does not name is left out. */
static bool find_kernel(const struct build *build, const struct surveyed_kernel *kernel, unsigned *number)
{
    return g_ptr_array_find_with_equal_func(build->kernels, kernel->function->name, g_str_equal, number);
}

static void add_launches(struct starter *starter, const struct survey *survey)
{
    const struct surveyed_kernel *kernels = (const void *)survey->kernels->data;
    const GPtrArray *types = survey->build->kernel_types;
    unsigned number;
    for (unsigned i = 0; i < survey->kernels->len; i++)
        if (find_kernel(survey->build, &kernels[i], &number))
            starter->rank = MAX(starter->rank, rank_of(&kernels[i], types->pdata[number]));
    for (unsigned i = 0; i < survey->kernels->len; i++)
        if (find_kernel(survey->build, &kernels[i], &number))
            add_launch(starter, &kernels[i], number, types->pdata[number]);
    for (unsigned i = 0; i < survey->templates->len; i++) {
        const struct declaration *template = survey->templates->pdata[i];
        g_autofree char *list = g_strjoinv(", ", template->parameters);
        g_string_append_printf(starter->launches,
                               "  -- A template, which needs its arguments: %s(%s)\n"
                               "  -- launch(\"%s<...>\", {threads = n}, ...)\n",
                               template->name, list, template->name);
    }
}

static char *compose(struct compiler *compiler, const struct plan *plan, const struct survey *survey,
                     const char *preamble)
{
    static const int sizes[] = {1024, 64, 16};
    g_autoptr(GString) values = g_string_new(NULL), launches = g_string_new(NULL);
    g_autoptr(GHashTable) variables = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GHashTable) taken = g_hash_table_new(g_str_hash, g_str_equal);
    struct starter starter = {compiler, plan, values, launches, variables, taken, 1};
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
        text = survey_take(&named, compiler, plan, error) ? compose(compiler, plan, &named, preamble) : NULL;
    }
    survey_clear(&named);
    survey_clear(&found);
    return text;
}
