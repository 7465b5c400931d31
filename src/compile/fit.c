#include "compile/fit.h"

#include <string.h>

#define INIT_ADVICE "'fpcompare init -o -' prints the type"

static const struct view *view_at(const GArray *views, unsigned index)
{
    return &g_array_index(views, struct view, index);
}

/* Signs are not checked, and bytes serve for 16-bit types and for structs. */
static bool element_fits(enum element_type type, const struct cxx_object *target)
{
    bool is_bytes_for_halves = type == ELEMENT_U8 && target->size == 2;
    switch (target->kind) {
    case CXX_FLOAT:
    case CXX_BFLOAT: return type == cxx_element_type(target) || is_bytes_for_halves;
    case CXX_STRUCT:
        if (element_is_float(type) && target->leading_float)
            return element_size(type) == target->leading_float;
        return element_size(type) <= target->align;
    case CXX_OPAQUE: return true;
    default: return (!element_is_float(type) && element_size(type) == target->size) || is_bytes_for_halves;
    }
}

/* The shape of the same bytes as elements of `size`. The last axes are merged until they hold whole ones. */
static struct shape reshaped(const struct plan_array *array, size_t size)
{
    struct shape shape = array->shape;
    size_t row = array->element->size * shape.extent[shape.rank - 1];
    for (; row % size != 0; shape.rank--)
        row *= shape.extent[shape.rank - 2];
    shape.extent[shape.rank - 1] = row / size;
    if (row == size && shape.rank > 1)
        shape.rank--;
    return shape;
}

/* The first kernel that takes the array decides, so this happens once. */
static char *view_as(struct plan_array *array, const struct data_type *type)
{
    if (array->is_reinterpreted)
        return NULL;
    if (plan_array_bytes(array) % type->size != 0)
        return g_strdup_printf("'%s' has %zu bytes, which is no whole number of them", array->name,
                               plan_array_bytes(array));
    struct shape shape = reshaped(array, type->size);
    GArray *views = data_views(type, array->name, &shape);
    if (!views)
        return g_strdup_printf("'%s' and its members have more than %d dimensions together", array->name,
                               SHAPE_MAX_RANK);
    plan_reinterpret(array, views);
    return NULL;
}

static char *advise(const struct plan_array *array, enum element_type wanted)
{
    return g_strdup_printf("'%s' holds %s; make it \"%s\" on line %d", array->name, data_name(array->element),
                           element_name(wanted), array->line);
}

/* Structs pass as void *, as char *, or as the one type of all their members. */
static char *fit_structs(const struct plan_array *array, const struct cxx_type *pointer)
{
    const struct cxx_object *target = &pointer->target;
    size_t size = array->element->size;
    if (target->kind == CXX_OPAQUE || (target->size == 1 && target->kind != CXX_STRUCT))
        return NULL;
    bool sizes_agree = target->kind == CXX_STRUCT
                           ? size == target->size
                           : size % pointer->total_size == 0 || pointer->total_size % size == 0;
    if (!sizes_agree)
        return g_strdup_printf("'%s' on line %d holds %s; " INIT_ADVICE, array->name, array->line,
                               data_name(array->element));
    for (unsigned i = 0; target->kind != CXX_STRUCT && i < array->views->len; i++) {
        const struct view *view = view_at(array->views, i);
        if (element_size(view->type) != target->size || !element_fits(view->type, target))
            return g_strdup_printf("'%s' on line %d holds %s", view->name, array->line,
                                   element_name(view->type));
    }
    return NULL;
}

char *fit_to_pointer(struct plan *plan, struct plan_array *array, const struct cxx_type *pointer)
{
    const struct cxx_object *target = &pointer->target;
    enum element_type type = array->element->element;
    array->may_be_written |= !pointer->is_const && target->kind != CXX_BOOL;
    if (target->kind == CXX_POINTER)
        return g_strdup("arrays of pointers cannot be made here; pass the arrays one by one, or in a struct");
    if (array->element->kind == DATA_STRUCT)
        return fit_structs(array, pointer);
    if (!element_fits(type, target))
        return advise(array, cxx_element_type(target));
    if (type == ELEMENT_U8 && cxx_is_float(target) && !array->is_reinterpreted)
        return view_as(array, data_number(plan->types, cxx_element_type(target)));
    return NULL;
}

/* How a byte is measured: not at all, as part of an integer, or as part of a float of one type. */
enum { UNMEASURED, IN_INTEGER, IN_FLOAT };

static uint8_t role_of(enum element_type type)
{
    return element_is_float(type) ? (uint8_t)(IN_FLOAT + type) : IN_INTEGER;
}

static uint8_t *roles_of_bytes(const struct data_type *type)
{
    uint8_t *roles = g_malloc0(type->size);
    g_autoptr(GArray) views = data_views(type, "", &(struct shape){0});
    for (unsigned i = 0; i < views->len; i++)
        for (size_t j = 0; j < view_at(views, i)->count; j++) {
            const struct view *view = view_at(views, i);
            memset(roles + view->address + view_offset(view, j), role_of(view->type),
                   element_size(view->type));
        }
    return roles;
}

/* Each byte of a member in the source must have the same role in the case. Names and nesting may differ. */
static char *check_members(const struct plan_array *array, const struct data_type *target)
{
    if (array->element->size != target->size)
        return g_strdup_printf("'%s' on line %d holds %s, not of %zu; " INIT_ADVICE, array->name, array->line,
                               data_name(array->element), target->size);
    g_autofree uint8_t *roles = roles_of_bytes(array->element);
    g_autoptr(GArray) wanted = data_unshared_views(target);
    for (unsigned i = 0; wanted && i < wanted->len; i++) {
        const struct view *view = view_at(wanted, i);
        size_t size = element_size(view->type);
        for (size_t byte = 0; byte < view->count * size; byte++) {
            size_t offset = view->address + view_offset(view, byte / size);
            if (roles[offset + byte % size] != role_of(view->type))
                return g_strdup_printf(
                    "its member '%s' is an %s at byte %zu, where '%s' on line %d has none; " INIT_ADVICE,
                    view->name + 1, element_name(view->type), offset, array->name, array->line);
        }
    }
    return NULL;
}

/* A char * may lead to anything. */
static char *fit_number(const struct plan_array *array, enum element_type wanted)
{
    enum element_type type = array->element->element;
    if (element_size(wanted) == 1 || role_of(type) == role_of(wanted))
        return NULL;
    return advise(array, wanted);
}

char *fit_to_target(struct plan_array *array, const struct data_type *target)
{
    array->may_be_written = true;
    if (!target || target->size == 0)
        return NULL;
    if (array->element->kind == DATA_STRUCT)
        return target->kind == DATA_STRUCT ? check_members(array, target) : NULL;
    if (target->kind == DATA_NUMBER && array->element->element != ELEMENT_U8)
        return fit_number(array, target->element);
    g_autoptr(GArray) members = data_views(target, "", &(struct shape){0});
    for (unsigned i = 0; members && i < members->len; i++)
        if (role_of(view_at(members, i)->type) != role_of(array->element->element))
            return view_as(array, target);
    return NULL;
}
