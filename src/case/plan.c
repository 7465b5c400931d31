#include "case/plan.h"

#include <math.h>
#include <string.h>

static void clear_array(void *pointer)
{
    struct plan_array *array = pointer;
    g_free(array->name);
    g_free(array->initial);
    g_free(array->expected);
}

static void clear_value(void *pointer)
{
    struct plan_value *value = pointer;
    if (value->kind == VALUE_STRUCT)
        g_array_unref(value->members);
}

static void free_launch(void *pointer)
{
    struct plan_launch *launch = pointer;
    g_array_unref(launch->arguments);
    g_byte_array_unref(launch->parameters);
    g_array_unref(launch->pointers);
    g_free(launch);
}

static void free_constant(void *pointer)
{
    struct plan_constant *constant = pointer;
    g_array_unref(constant->values);
    g_byte_array_unref(constant->bytes);
    g_free(constant);
}

struct plan *plan_new(void)
{
    struct plan *plan = g_new0(struct plan, 1);
    plan->defines = g_ptr_array_new_with_free_func(g_free);
    plan->includes = g_ptr_array_new_with_free_func(g_free);
    plan->parameters = g_ptr_array_new_with_free_func(g_free);
    plan->kernels = g_ptr_array_new_with_free_func(g_free);
    plan->variables = g_ptr_array_new_with_free_func(g_free);
    plan->launches = g_ptr_array_new_with_free_func(free_launch);
    plan->constants = g_ptr_array_new_with_free_func(free_constant);
    plan->samples = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    plan->arrays = g_array_new(false, true, sizeof(struct plan_array));
    g_array_set_clear_func(plan->arrays, clear_array);
    plan->ops = g_array_new(false, false, sizeof(struct plan_op));
    plan->block_sizes = g_array_new(false, false, sizeof(unsigned));
    plan->parameter_lines = g_array_new(false, false, sizeof(int));
    return plan;
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    GPtrArray *lists[] = {plan->defines,   plan->includes, plan->parameters, plan->kernels,
                          plan->variables, plan->launches, plan->constants,  plan->samples};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    g_array_unref(plan->arrays);
    g_array_unref(plan->ops);
    g_array_unref(plan->block_sizes);
    g_array_unref(plan->parameter_lines);
    g_bytes_unref(plan->source);
    g_free(plan->source_path);
    g_free(plan->case_path);
    g_free(plan->name);
    g_free(plan);
}

GArray *plan_values_new(void)
{
    GArray *values = g_array_new(false, true, sizeof(struct plan_value));
    g_array_set_clear_func(values, clear_value);
    return values;
}

struct plan_array *plan_array(const struct plan *plan, unsigned index)
{
    return &g_array_index(plan->arrays, struct plan_array, index);
}

size_t plan_array_bytes(const struct plan_array *array)
{
    return array->count * element_size(array->type);
}

size_t plan_member_size(const struct plan_member *member)
{
    return member->is_array ? sizeof(uint64_t) : element_size(member->type);
}

enum storage_kind storage_of(enum element_type type)
{
    bool is_signed = type == ELEMENT_I64 || type == ELEMENT_I32;
    return element_is_float(type) ? STORED_FLOAT : is_signed ? STORED_SIGNED : STORED_UNSIGNED;
}

static bool float_bits(const struct plan_value *value, size_t size, uint64_t *bits)
{
    bool whole = value->kind == VALUE_INTEGER;
    double wide = whole ? (double)value->integer : value->number;
    float narrow = whole ? (float)value->integer : (float)wide;
    *bits = 0;
    memcpy(bits, size == sizeof wide ? (void *)&wide : &narrow, size);
    return size == sizeof wide || isfinite(narrow) || !isfinite(wide);
}

bool plan_value_bits(const struct plan_value *value, enum storage_kind kind, size_t size, uint64_t *bits)
{
    if (kind == STORED_FLOAT)
        return float_bits(value, size, bits);
    bool whole = value->kind == VALUE_INTEGER;
    double number = whole ? (double)value->integer : value->number;
    double end = ldexp(1, (int)(8 * size) - (kind == STORED_SIGNED)),
           least = kind == STORED_SIGNED ? -end : 0;
    /* Lua's integers are signed, so 0xffffffffffffffff is -1 there: at 64 bits every integer fits. */
    if (!(whole && size == sizeof *bits) && !(number >= least && number < end && number == trunc(number)))
        return false;
    *bits = whole ? (uint64_t)value->integer : number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
    *bits &= UINT64_MAX >> (64 - 8 * size);
    return true;
}
