#include "case/data_type.h"

#include "base/text.h"

static void free_type(void *pointer)
{
    struct data_type *type = pointer;
    g_clear_pointer(&type->members, g_array_unref);
    g_free(type);
}

GPtrArray *data_pool_new(void)
{
    return g_ptr_array_new_with_free_func(free_type);
}

static struct data_type *add_type(GPtrArray *pool, struct data_type type)
{
    struct data_type *added = g_memdup2(&type, sizeof type);
    g_ptr_array_add(pool, added);
    return added;
}

const struct data_type *data_number(GPtrArray *pool, enum element_type element)
{
    size_t size = element_size(element);
    return add_type(pool, (struct data_type){DATA_NUMBER, size, size, .element = element});
}

const struct data_type *data_pointer(GPtrArray *pool, const struct data_type *target)
{
    return add_type(pool,
                    (struct data_type){DATA_POINTER, sizeof(uint64_t), sizeof(uint64_t), .target = target});
}

struct data_type *data_struct(GPtrArray *pool)
{
    GArray *members = g_array_new(false, false, sizeof(struct data_member));
    return add_type(pool, (struct data_type){DATA_STRUCT, .align = 1, .members = members});
}

size_t data_round_up(size_t size, size_t align)
{
    return (size + align - 1) / align * align;
}

size_t data_member_size(const struct data_member *member)
{
    return member->type->size * shape_count(&member->shape);
}

double data_array_bytes(const struct data_type *type, const struct shape *shape)
{
    double bytes = (double)type->size;
    for (int axis = 0; axis < shape->rank; axis++)
        bytes *= (double)shape->extent[axis];
    return bytes;
}

size_t data_next_offset(const struct data_type *structure, size_t align)
{
    const GArray *members = structure->members;
    if (members->len == 0)
        return 0;
    const struct data_member *last = &g_array_index(members, struct data_member, members->len - 1);
    return data_round_up(last->offset + data_member_size(last), align);
}

void data_add_member(struct data_type *structure, struct data_member member)
{
    g_assert(member.offset >= data_next_offset(structure, 1));
    g_array_append_val(structure->members, member);
    structure->align = MAX(structure->align, member.type->align);
    structure->size = data_next_offset(structure, structure->align);
}

const struct data_member *data_find_member(const struct data_type *structure, const char *name)
{
    for (unsigned i = 0; i < structure->members->len; i++) {
        const struct data_member *member = &g_array_index(structure->members, struct data_member, i);
        if (g_str_equal(member->name, name))
            return member;
    }
    return NULL;
}

const struct data_type *data_target_at(const struct data_type *type, size_t offset)
{
    for (unsigned i = 0; type && type->kind == DATA_STRUCT && i < type->members->len; i++) {
        const struct data_member *member = &g_array_index(type->members, struct data_member, i);
        if (offset >= member->offset && offset - member->offset < data_member_size(member))
            return data_target_at(member->type, (offset - member->offset) % member->type->size);
    }
    return type && type->kind == DATA_POINTER && offset == 0 ? type->target : NULL;
}

bool data_equal(const struct data_type *a, const struct data_type *b)
{
    if (a->kind != b->kind || a->size != b->size || a->element != b->element)
        return false;
    if (a->kind != DATA_STRUCT)
        return true;
    bool equal = a->members->len == b->members->len;
    for (unsigned i = 0; equal && i < a->members->len; i++) {
        const struct data_member *x = &g_array_index(a->members, struct data_member, i);
        const struct data_member *y = &g_array_index(b->members, struct data_member, i);
        equal = x->offset == y->offset && data_member_size(x) == data_member_size(y) &&
                data_equal(x->type, y->type);
    }
    return equal;
}

const char *data_name(const struct data_type *type)
{
    return type->kind == DATA_NUMBER ? element_name(type->element)
                                     : text_format("structs of %zu bytes", type->size);
}

/* Adds axes, along which elements of `size` bytes lie in C order. */
static bool add_axes(struct view *view, const struct shape *shape, size_t size)
{
    int first = view->shape.rank;
    if (first + shape->rank > SHAPE_MAX_RANK)
        return false;
    view->shape.rank += shape->rank;
    for (int axis = shape->rank; axis-- > 0; size *= shape->extent[axis]) {
        view->shape.extent[first + axis] = shape->extent[axis];
        view->strides[first + axis] = size;
    }
    view->count = shape_count(&view->shape);
    return true;
}

bool data_member_view(const struct view *whole, const struct data_member *member, struct view *view)
{
    *view = *whole;
    view->name = g_intern_string(text_format("%s.%s", whole->name, member->name));
    view->address += member->offset;
    return add_axes(view, &member->shape, member->type->size);
}

/* `whole` is a view of elements of `type`. */
static bool add_views(GArray *views, struct view whole, const struct data_type *type, bool takes_shared)
{
    if (type->kind == DATA_NUMBER) {
        whole.type = type->element;
        g_array_append_val(views, whole);
    }
    for (unsigned i = 0; type->kind == DATA_STRUCT && i < type->members->len; i++) {
        const struct data_member *member = &g_array_index(type->members, struct data_member, i);
        if (member->shares_bytes && !takes_shared)
            continue;
        struct view part;
        if (!data_member_view(&whole, member, &part) || !add_views(views, part, member->type, takes_shared))
            return false;
    }
    return true;
}

static GArray *views_of(const struct data_type *type, const char *name, const struct shape *shape,
                        bool takes_shared)
{
    g_autoptr(GArray) views = g_array_new(false, false, sizeof(struct view));
    struct view whole = {.name = g_intern_string(name)};
    bool fits = add_axes(&whole, shape, type->size) && add_views(views, whole, type, takes_shared);
    return fits ? g_steal_pointer(&views) : NULL;
}

GArray *data_views(const struct data_type *type, const char *array_name, const struct shape *shape)
{
    return views_of(type, array_name, shape, true);
}

GArray *data_unshared_views(const struct data_type *type)
{
    return views_of(type, "", &(struct shape){0}, false);
}
