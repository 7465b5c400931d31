/* Gives the case's numbers the types that the source declares, and refuses what does not match them. */
#include "compile/compile.h"
#include "compile/fit.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Where one value goes. Checks return NULL, or what is wrong: the end of a sentence, to be freed. */
struct slot {
    struct plan *plan;
    const struct cxx_type *type;
    GByteArray *bytes;
    size_t offset;
    GArray *pointers; /* NULL where arrays cannot go */
};

static void grow(GByteArray *bytes, size_t size)
{
    size_t old = bytes->len;
    g_byte_array_set_size(bytes, (unsigned)size);
    if (size > old)
        memset(bytes->data + old, 0, size - old);
}

static char *put_array(struct slot slot, unsigned index)
{
    struct plan_array *array = plan_array(slot.plan, index);
    const struct cxx_object *type = &slot.type->self;
    bool may_be_address = type->kind == CXX_BITS && type->size == sizeof(uint64_t);
    if (type->kind != CXX_POINTER && !may_be_address)
        return g_strdup_printf("it is given the array '%s'; are the arguments in order?", array->name);
    struct plan_pointer pointer = {slot.offset, index};
    g_array_append_val(slot.pointers, pointer);
    return fit_to_pointer(slot.plan, array, slot.type);
}

static bool number_bits(const struct plan_value *value, const struct cxx_object *type, uint64_t *bits)
{
    const struct cxx_object with_sign = {CXX_SIGNED, .size = type->size};
    if (type->kind == CXX_OPAQUE || type->kind == CXX_STRUCT)
        return false;
    if (type->kind == CXX_BITS && plan_value_bits(value, cxx_element_type(&with_sign), bits))
        return true;
    if (!plan_value_bits(value, cxx_element_type(type), bits))
        return false;
    return type->kind == CXX_POINTER ? *bits == 0 : type->kind != CXX_BOOL || *bits <= 1;
}

static char *put_number(struct slot slot, const struct plan_value *value)
{
    const struct cxx_object *type = &slot.type->self;
    uint64_t bits;
    if (type->size <= sizeof bits && number_bits(value, type, &bits)) {
        memcpy(slot.bytes->data + slot.offset, &bits, type->size);
        return NULL;
    }
    bool whole = value->kind == VALUE_INTEGER;
    g_autofree char *text =
        whole ? g_strdup_printf("%" PRId64, value->integer) : g_strdup_printf("%.15g", value->number);
    const char *advice = type->kind == CXX_POINTER  ? "; pass an array, or 0 for a null pointer"
                         : type->kind == CXX_STRUCT ? "; write struct{{\"f64\", VALUE}, ...}"
                         : whole || cxx_is_float(type) || value->number == trunc(value->number)
                             ? ", which does not fit"
                         : type->kind == CXX_BITS ? "; if it is a float, write struct{{\"f64\", VALUE}}"
                                                  : ", which is not whole (// divides and rounds down)";
    return g_strconcat("it is given ", text, advice, NULL);
}

static char *put_struct(struct slot slot, const GArray *members)
{
    const struct cxx_object *type = &slot.type->self;
    bool is_half = cxx_is_float(type) && type->size == 2; /* which C++ makes a struct */
    if (type->kind != CXX_STRUCT && type->kind != CXX_BITS && !is_half)
        return g_strdup("it is given a struct; are the arguments in order?");
    const struct plan_member *first = &g_array_index(members, struct plan_member, 0);
    const struct plan_member *last = members->len ? first + members->len - 1 : NULL;
    size_t end = last ? last->offset + plan_member_size(last) : 1;
    if (data_round_up(end, type->align) != type->size)
        return g_strdup_printf(
            "the members given take %zu bytes; list them all, in order, each with its own type", end);
    for (const struct plan_member *member = first; last && member <= last; member++) {
        struct plan_pointer pointer = {slot.offset + member->offset, (unsigned)member->bits};
        if (!member->is_array)
            memcpy(slot.bytes->data + pointer.offset, &member->bits, plan_member_size(member));
        else if (slot.pointers)
            g_array_append_val(slot.pointers, pointer);
        else
            return g_strdup("it is given an array, which only a launch can pass");
    }
    return NULL;
}

static char *put_value(struct slot slot, const struct plan_value *value)
{
    slot.offset = data_round_up(slot.bytes->len, MAX(slot.type->self.align, 1));
    grow(slot.bytes, slot.offset + slot.type->self.size);
    switch (value->kind) {
    case VALUE_ARRAY: return put_array(slot, value->array);
    case VALUE_STRUCT: return put_struct(slot, value->members);
    default: return put_number(slot, value);
    }
}

static const struct plan_member *member_at(const GArray *members, size_t offset)
{
    for (unsigned i = 0; i < members->len; i++) {
        const struct plan_member *member = &g_array_index(members, struct plan_member, i);
        if (member->offset == offset)
            return member;
    }
    return NULL;
}

/* Members of other types can add up to the right size. */
static char *check_members(const struct ptx_function *kernel, unsigned parameter, const GArray *members,
                           size_t size)
{
    for (size_t offset = 0; offset < size; offset += sizeof(float)) {
        enum element_type type;
        if (!cxx_float_member(kernel, parameter, offset, &type))
            continue;
        const struct plan_member *member = member_at(members, offset);
        if (!member || member->is_array || member->type != type)
            return g_strdup_printf("the kernel reads an %s at its byte %zu, where the case gives none; "
                                   "list the members in order, each with its own type",
                                   element_name(type), offset);
    }
    return NULL;
}

/* What binding a plan's launches needs. */
struct plan_binding {
    struct compiler *compiler;
    const struct build *build;
    struct plan *plan;
    GHashTable *fitted; /* the arrays and parameters that fit_members has seen together */
};

/* `pointer` is the parameter itself, or a member of it. */
static char *fit_members(const struct plan_binding *binding, unsigned kernel, unsigned parameter,
                         struct plan_pointer pointer)
{
    char *key = g_strdup_printf("%u %u %zu %u", kernel, parameter, pointer.offset, pointer.array);
    if (!g_hash_table_add(binding->fitted, key))
        return NULL;
    const struct data_type *type =
        compiler_parameter_type(binding->compiler, binding->plan, kernel, parameter);
    return fit_to_target(plan_array(binding->plan, pointer.array), data_target_at(type, pointer.offset));
}

/* Asking for members takes a build, so it is done only where a struct stands between kernel and array. */
static char *fit_arrays(const struct plan_binding *binding, unsigned kernel, unsigned parameter,
                        const struct cxx_type *type, const struct plan_value *value)
{
    if (value->kind == VALUE_ARRAY && type->target.kind == CXX_STRUCT)
        return fit_members(binding, kernel, parameter, (struct plan_pointer){0, value->array});
    char *problem = NULL;
    for (unsigned i = 0; value->kind == VALUE_STRUCT && !problem && i < value->members->len; i++) {
        const struct plan_member *member = &g_array_index(value->members, struct plan_member, i);
        if (member->is_array)
            problem = fit_members(binding, kernel, parameter,
                                  (struct plan_pointer){member->offset, (unsigned)member->bits});
    }
    return problem;
}

static bool refuse_count(const struct plan *plan, const struct plan_launch *launch, const GArray *types,
                         GError **error)
{
    g_autoptr(GString) list = g_string_new(NULL);
    for (unsigned i = 0; i < types->len; i++) {
        g_autofree char *name = cxx_type_name(&g_array_index(types, struct cxx_type, i));
        g_string_append_printf(list, "%s%s", i ? ", " : "", name);
    }
    return fail(error, "%s:%d: %s takes %u argument%s (%s), but is given %u", plan->case_path, launch->line,
                (const char *)plan->kernels->pdata[launch->kernel], types->len, types->len == 1 ? "" : "s",
                list->str, launch->arguments->len);
}

static bool bind_launch(const struct plan_binding *binding, struct plan_launch *launch, GError **error)
{
    const struct build *build = binding->build;
    struct plan *plan = binding->plan;
    const struct ptx_function *kernel =
        ptx_find_function(build->module, build->kernels->pdata[launch->kernel]);
    const GArray *types = build->kernel_types->pdata[launch->kernel];
    const char *name = plan->kernels->pdata[launch->kernel];
    unsigned threads = launch->block[0] * launch->block[1] * launch->block[2];
    if (launch->arguments->len != types->len)
        return refuse_count(plan, launch, types, error);
    if (kernel->max_threads && threads > kernel->max_threads)
        return fail(error,
                    "%s:%d: %s is compiled for at most %u threads a block, but is launched with %u; "
                    "use --tpb %u",
                    plan->case_path, launch->line, name, kernel->max_threads, threads, kernel->max_threads);
    struct slot slot = {plan, .bytes = g_byte_array_set_size(launch->parameters, 0),
                        .pointers = g_array_set_size(launch->pointers, 0)};
    for (unsigned i = 0; i < types->len; i++) {
        const struct plan_value *value = &g_array_index(launch->arguments, struct plan_value, i);
        slot.type = &g_array_index(types, struct cxx_type, i);
        g_autofree char *problem = put_value(slot, value);
        if (!problem && value->kind == VALUE_STRUCT)
            problem = check_members(kernel, i, value->members, slot.type->self.size);
        if (!problem)
            problem = fit_arrays(binding, launch->kernel, i, slot.type, value);
        if (problem) {
            g_autofree char *type = cxx_type_name(slot.type);
            return fail(error, "%s:%d: argument %u of %s is %s, but %s", plan->case_path, launch->line, i + 1,
                        name, type, problem);
        }
    }
    return true;
}

/* PTX declares an array as bytes. Where the case gives it floats, its alignment tells their width. */
static struct cxx_type element_type_of(const struct build *build, const struct plan_constant *constant)
{
    struct cxx_type type = g_array_index(build->variable_types, struct cxx_type, constant->variable);
    unsigned align = type.self.align;
    if (build->from_ptx && type.self.kind == CXX_STRUCT &&
        (align == sizeof(float) || align == sizeof(double)))
        for (unsigned i = 0; i < constant->values->len; i++)
            if (g_array_index(constant->values, struct plan_value, i).kind == VALUE_FLOAT)
                type.self = (struct cxx_object){CXX_FLOAT, .size = align, .align = align};
    return type;
}

static bool bind_constant(const struct build *build, struct plan *plan, struct plan_constant *constant,
                          GError **error)
{
    const struct cxx_type found = element_type_of(build, constant), *type = &found;
    const char *name = plan->variables->pdata[constant->variable];
    if (type->is_const)
        return fail(error,
                    "%s:%d: '%s' is const, so the compiler may have copied its values into the code; "
                    "declare it without const",
                    plan->case_path, constant->line, name);
    struct slot slot = {plan, type, .bytes = g_byte_array_set_size(constant->bytes, 0)};
    for (unsigned i = 0; i < constant->values->len; i++) {
        g_autofree char *problem = put_value(slot, &g_array_index(constant->values, struct plan_value, i));
        if (problem) {
            g_autofree char *element = cxx_type_name(type);
            return fail(error, "%s:%d: an element of '%s' is %s, but %s", plan->case_path, constant->line,
                        name, element, problem);
        }
    }
    if (constant->bytes->len > type->total_size)
        return fail(error, "%s:%d: '%s' has room for %u of the %u values given", plan->case_path,
                    constant->line, name, type->total_size / type->self.size, constant->values->len);
    return true;
}

bool compiler_bind(struct compiler *compiler, const struct build *build, struct plan *plan, GError **error)
{
    g_autoptr(GHashTable) fitted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const struct plan_binding binding = {compiler, build, plan, fitted};
    for (unsigned i = 0; i < plan->launches->len; i++)
        if (!bind_launch(&binding, plan->launches->pdata[i], error))
            return false;
    for (unsigned i = 0; i < plan->constants->len; i++)
        if (!bind_constant(build, plan, plan->constants->pdata[i], error))
            return false;
    return true;
}
