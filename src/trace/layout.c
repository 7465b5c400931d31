#include "trace/layout.h"

#include <glib.h>

static char *describe(const struct element_layout *layout)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%" G_GUINT64_FORMAT, layout->size);
    for (size_t i = 0; i < layout->member_count; i++) {
        const struct layout_member *member = &layout->members[i];
        g_string_append_printf(text, " %p %" G_GUINT64_FORMAT " %d %" G_GUINT64_FORMAT,
                               (const void *)member->name, member->offset, member->type, member->count);
    }
    return g_string_free(text, FALSE);
}

const struct element_layout *element_layout_intern(const struct element_layout *layout)
{
    static GMutex lock;
    static GHashTable *known; /* description -> layout */
    g_autoptr(GMutexLocker) G_GNUC_UNUSED locker = g_mutex_locker_new(&lock);
    if (!known)
        known = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *description = describe(layout);
    struct element_layout *kept = g_hash_table_lookup(known, description);
    if (!kept) {
        kept = g_memdup2(layout, sizeof *layout);
        kept->members = g_memdup2(layout->members, layout->member_count * sizeof *layout->members);
        g_hash_table_insert(known, g_steal_pointer(&description), kept);
    }
    return kept;
}

const struct element_layout *element_layout_of_vector(enum element_type type, unsigned count)
{
    static const char *const names[] = {"x", "y", "z", "w"};
    struct layout_member members[G_N_ELEMENTS(names)];
    g_assert(count >= 1 && count <= G_N_ELEMENTS(names));
    for (unsigned i = 0; i < count; i++)
        members[i] = (struct layout_member){g_intern_string(count > 1 ? names[i] : ""),
                                            i * element_size(type), type, 1};
    return element_layout_intern(&(struct element_layout){count * element_size(type), count, members});
}
