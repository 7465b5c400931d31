#include "case/plan.h"

#include "base/floats.h"

#include <math.h>
#include <string.h>

static void free_views(GArray *views)
{
    for (unsigned i = 0; i < views->len; i++)
        g_free((void *)g_array_index(views, struct view, i).expected);
    g_array_unref(views);
}

static void clear_array(void *pointer)
{
    struct plan_array *array = pointer;
    g_free(array->name);
    g_free(array->initial);
    g_clear_pointer(&array->views, free_views);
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
    plan->types = data_pool_new();
    plan->ops = g_array_new(false, false, sizeof(struct plan_op));
    plan->block_sizes = g_array_new(false, false, sizeof(unsigned));
    plan->parameter_lines = g_array_new(false, false, sizeof(int));
    return plan;
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    GPtrArray *lists[] = {plan->defines,  plan->includes,  plan->parameters, plan->kernels, plan->variables,
                          plan->launches, plan->constants, plan->samples,    plan->types};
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
    return array->count * array->element->size;
}

void plan_reinterpret(struct plan_array *array, GArray *views)
{
    g_assert(array->views->len == 1);
    const struct view *old = &g_array_index(array->views, struct view, 0);
    for (unsigned i = 0; i < views->len; i++) {
        struct view *view = &g_array_index(views, struct view, i);
        view->compared = old->compared;
        if (old->expected)
            view->expected = view_gather(view, (const uint8_t *)old->expected + view->address);
    }
    free_views(array->views);
    array->views = views;
    array->is_reinterpreted = true;
}

static bool has_view(const struct plan_array *array, const char *interned_name)
{
    for (unsigned i = 0; array->views && i < array->views->len; i++)
        if (g_array_index(array->views, struct view, i).name == interned_name)
            return true;
    return false;
}

const char *plan_shared_name(const struct plan *plan, const struct plan_array *array)
{
    for (unsigned i = 0; i < plan->arrays->len; i++) {
        const struct plan_array *other = plan_array(plan, i);
        bool may_share = other != array && (g_str_has_prefix(other->name, array->name) ||
                                            g_str_has_prefix(array->name, other->name));
        for (unsigned j = 0; may_share && j < array->views->len; j++)
            if (has_view(other, g_array_index(array->views, struct view, j).name))
                return g_array_index(array->views, struct view, j).name;
    }
    return NULL;
}

size_t plan_member_size(const struct plan_member *member)
{
    return member->is_array ? sizeof(uint64_t) : element_size(member->type);
}

static bool float_bits(const struct plan_value *value, enum element_type type, uint64_t *bits)
{
    bool whole = value->kind == VALUE_INTEGER;
    double number = whole ? (double)value->integer : value->number;
    /* A long integer that went through a double would be rounded twice. */
    if (type == ELEMENT_F32) {
        float narrow = whole ? (float)value->integer : (float)number;
        *bits = f32_bits(narrow);
        return isfinite(narrow) || !isfinite(number);
    }
    struct scalar_type format = element_scalar_type(type);
    *bits = format_round_double(format, ROUND_NEAREST, number);
    return isfinite(format_value(format, *bits)) || !isfinite(number);
}

bool plan_value_bits(const struct plan_value *value, enum element_type type, uint64_t *bits)
{
    /* By far the most common, and asked for each element of an array. */
    if (type == ELEMENT_F64 && value->kind == VALUE_FLOAT) {
        *bits = f64_bits(value->number);
        return true;
    }
    if (element_is_float(type))
        return float_bits(value, type, bits);
    unsigned width = 8 * (unsigned)element_size(type);
    bool whole = value->kind == VALUE_INTEGER, is_signed = element_is_signed_integer(type);
    double number = whole ? (double)value->integer : value->number;
    double end = (double)(UINT64_C(1) << (width - 1)) * (is_signed ? 1 : 2), least = is_signed ? -end : 0;
    /* Lua's integers are signed, so 0xffffffffffffffff is -1 there: at 64 bits every integer fits. */
    bool fits = (whole && width == 64) || (number >= least && number < end && number == trunc(number));
    if (!fits)
        return false;
    if (whole)
        *bits = (uint64_t)value->integer;
    else
        *bits = number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
    *bits &= UINT64_MAX >> (64 - width);
    return true;
}
