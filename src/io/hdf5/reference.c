/* References of all three styles. */
#include "io/hdf5/object.h"

#include <string.h>

struct reference {
    struct object holder;
    enum reference_style style;
    bool null;
    union {
        uint8_t bytes[sizeof(hdset_reg_ref_t)];
        hobj_ref_t address;
#if H5_VERSION_GE(1, 12, 0)
        H5R_ref_t revised;
#endif
    } stored;
};

bool reference_is_null(const struct datatype *type, const uint8_t *element)
{
    bool null = true;
    for (size_t i = 0; i < type->size; i++)
        null &= element[i] == 0;
    return null;
}

struct reference *reference_new(const struct object *holder, const struct datatype *type,
                                const uint8_t *element)
{
    struct reference *reference = g_new0(struct reference, 1);
    reference->holder = object_copy(holder);
    reference->style = type->style;
    reference->null = reference_is_null(type, element);
    memcpy(&reference->stored, element, MIN(type->size, sizeof reference->stored));
#if H5_VERSION_GE(1, 12, 0)
    H5R_ref_t borrowed = reference->stored.revised;
    if (type->style == REFERENCE_REVISED && !reference->null)
        reference->null = H5Rcopy(&borrowed, &reference->stored.revised) < 0;
#endif
    return reference;
}

void reference_free(struct reference *reference)
{
    if (!reference)
        return;
#if H5_VERSION_GE(1, 12, 0)
    if (reference->style == REFERENCE_REVISED && !reference->null)
        H5Rdestroy(&reference->stored.revised);
#endif
    object_clear(&reference->holder);
    g_free(reference);
}

/* Takes `space` over. A long list ends in a checksum of all of it. */
static char *describe_region(hid_t space)
{
    enum { SHOWN = 60 };
    H5S_sel_type kind = H5Sget_select_type(space);
    bool blocks = kind == H5S_SEL_HYPERSLABS;
    hssize_t count = blocks                   ? H5Sget_select_hyper_nblocks(space)
                     : kind == H5S_SEL_POINTS ? H5Sget_select_elem_npoints(space)
                                              : 0;
    size_t rank = (size_t)MAX(H5Sget_simple_extent_ndims(space), 1), each = rank * (blocks ? 2 : 1);
    hsize_t *corners = g_new0(hsize_t, each * (size_t)MAX(count, 1));
    if (count > 0)
        (blocks ? H5Sget_select_hyper_blocklist : H5Sget_select_elem_pointlist)(space, 0, (hsize_t)count,
                                                                                corners);
    h5_release(space);

    GString *text = g_string_new(kind == H5S_SEL_ALL ? "the whole region" : "the region");
    for (size_t i = 0; i < each * (size_t)MAX(count, 0); i++)
        g_string_append_printf(text, "%s%llu%s",
                               i % each == 0   ? " ["
                               : i % rank == 0 ? "-["
                                               : ",",
                               (unsigned long long)corners[i], (i + 1) % rank ? "" : "]");
    g_free(corners);
    if (text->len > SHOWN) {
        g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
        g_string_append_printf(g_string_truncate(text, SHOWN), "... (checksum %.16s)", sum);
    }
    return g_string_free(text, false);
}

#if H5_VERSION_GE(1, 12, 0)
static void follow_revised(H5R_ref_t *reference, struct destination *destination)
{
    if (!object_adopt(&destination->object, H5Ropen_object(reference, H5P_DEFAULT, H5P_DEFAULT)))
        return;
    H5R_type_t type = H5Rget_type(reference);
    if (type == H5R_DATASET_REGION1 || type == H5R_DATASET_REGION2) {
        destination->part = describe_region(H5Ropen_region(reference, H5P_DEFAULT, H5P_DEFAULT));
    } else if (type == H5R_ATTR) {
        size_t size = (size_t)MAX(H5Rget_attr_name(reference, NULL, 0), 0) + 1;
        char *name = g_malloc0(size);
        H5Rget_attr_name(reference, name, size);
        destination->part = g_strconcat("the attribute ", name, NULL);
        g_free(name);
    }
}
#endif

struct destination reference_follow(struct reference *reference)
{
    struct destination destination = {.null = reference->null};
    if (!reference->null && reference->style != REFERENCE_REVISED) {
        H5R_type_t type = reference->style == REFERENCE_TO_OBJECT ? H5R_OBJECT : H5R_DATASET_REGION;
        hid_t holder = reference->holder.id;
        if (object_adopt(&destination.object,
                         H5Rdereference2(holder, H5P_DEFAULT, type, &reference->stored)) &&
            reference->style == REFERENCE_TO_REGION)
            destination.part = describe_region(H5Rget_region(holder, type, &reference->stored));
    }
#if H5_VERSION_GE(1, 12, 0)
    if (!reference->null && reference->style == REFERENCE_REVISED)
        follow_revised(&reference->stored.revised, &destination);
#endif
    destination.part = destination.part ? destination.part : g_strdup("the whole object");
    return destination;
}

void destination_clear(struct destination *destination)
{
    object_clear(&destination->object);
    g_free(destination->part);
}
