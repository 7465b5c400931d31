#include "subject/hidden_floats.h"

#include "base/text.h"
#include "infer/pieces.h"

static bool is_plain_bytes(const struct plan_array *array)
{
    return array->element->kind == DATA_NUMBER && array->element->size == 1 && !array->is_reinterpreted;
}

bool may_hide_floats(const struct plan *plan)
{
    for (unsigned i = 0; i < plan->arrays->len; i++)
        if (is_plain_bytes(plan_array(plan, i)) && plan_array(plan, i)->may_be_written)
            return true;
    return false;
}

static bool holds_floats(const struct usage *usage)
{
    for (size_t i = 0; usage->tags && i < usage->allocation.size / BYTES_A_TAG; i++)
        if (usage->tags[i])
            return true;
    return false;
}

/* A piece after the first is named by its offset, as in "work+4096". */
static void add_views(GArray *views, const char *array_name, const struct piece *piece)
{
    const struct element_layout *layout = piece->layout;
    const char *name =
        piece->begin ? text_format("%s+%" G_GUINT64_FORMAT, array_name, piece->begin) : array_name;
    for (const struct layout_member *member = layout->members;
         member < layout->members + layout->member_count; member++) {
        struct view view = {
            .name = g_intern_string(*member->name ? text_format("%s.%s", name, member->name) : name),
            .type = member->type,
            .shape = {member->count > 1 ? 2 : 1, {(piece->end - piece->begin) / layout->size, member->count}},
            .address = piece->begin + member->offset,
            .strides = {layout->size, element_size(member->type)}};
        view.count = shape_count(&view.shape);
        g_array_append_val(views, view);
    }
}

static void reveal_in(struct plan_array *array, const struct usage *usage)
{
    g_autoptr(GArray) pieces = g_array_new(false, false, sizeof(struct piece));
    g_autoptr(GPtrArray) none_declared = g_ptr_array_new();
    split_into_pieces(usage, 0, usage->allocation.size, none_declared, pieces);
    GArray *views = g_array_new(false, false, sizeof(struct view));
    for (unsigned i = 0; i < pieces->len; i++)
        add_views(views, array->name, &g_array_index(pieces, struct piece, i));
    plan_reinterpret(array, views);
}

bool reveal_floats(struct plan *plan, const struct trace *trace, const struct build *build,
                   uint64_t loop_limit)
{
    g_autoptr(GPtrArray) images = g_ptr_array_new_with_free_func((GDestroyNotify)image_free);
    g_ptr_array_add(images, image_new(build, BUILD_HOST, trace_module(trace, 0)));
    /* The run itself reports a kernel that cannot be decoded. */
    for (unsigned kernel = 0; kernel < build->kernels->len; kernel++)
        if (!image_decoded_kernel(images->pdata[0], kernel, NULL))
            return false;
    g_autoptr(GPtrArray) usages = find_usage(trace, images, (struct survey_limits){.loop_limit = loop_limit});
    bool changed = false;
    for (unsigned i = 0; i < usages->len; i++) {
        const struct usage *usage = usages->pdata[i];
        int number = usage->allocation.number;
        if (number >= 0 && is_plain_bytes(plan_array(plan, (unsigned)number)) && holds_floats(usage)) {
            reveal_in(plan_array(plan, (unsigned)number), usage);
            changed = true;
        }
    }
    return changed;
}
