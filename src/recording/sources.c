#include "recording/sources.h"

/* The text as it was compiled, if a module has kept it, and otherwise as it is now. */
static void add_source(struct recording *recording, GHashTable *seen, const char *file)
{
    if (!file || !g_hash_table_add(seen, (void *)file))
        return;
    char *text = NULL;
    for (guint i = 0; !text && i < recording->codes->len; i++)
        text =
            g_strdup(program_module_source(((struct recorded_code *)recording->codes->pdata[i])->live, file));
    g_autofree char *path = g_canonicalize_filename(file, NULL);
    /* PTX without line information names the binary that it came from, which is no text. */
    if (!text && g_file_get_contents(path, &text, NULL, NULL) && g_str_has_prefix(text, "\177ELF"))
        g_clear_pointer(&text, g_free);
    if (text)
        g_hash_table_insert(recording->sources, g_steal_pointer(&path), text);
}

static void add_sources_of_ptx(struct recording *recording, GHashTable *seen, const struct ptx_module *ptx)
{
    for (guint i = 0; i < ptx->functions->len; i++) {
        const GArray *statements = ((const struct ptx_function *)ptx->functions->pdata[i])->statements;
        for (guint k = 0; statements && k < statements->len; k++)
            add_source(recording, seen, g_array_index(statements, struct ptx_statement, k).location.file);
    }
}

void collect_sources(struct recording *recording, const struct session *session)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < session->modules->len; i++)
        add_sources_of_ptx(recording, seen,
                           g_array_index(session->modules, struct loaded_module, i).build->module);
    for (size_t at = 0; at < recording->trace->events->len; at++)
        add_source(recording, seen, trace_event(recording->trace, at)->origin.file);
    for (guint i = 0; i < recording->refusals->len; i++)
        add_source(recording, seen, g_array_index(recording->refusals, struct refused_call, i).origin.file);
}
