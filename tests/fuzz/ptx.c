/* The PTX parser, on any text. It gives a module whose statements lie within the text, or an error. */
#include "ptx/ptx.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = g_strndup((const char *)data, size);
    g_autoptr(GError) error = NULL;
    struct ptx_module *module = ptx_parse(text ? text : "", "fuzz.ptx", NULL, NULL, &error);
    g_assert(!module == (error != NULL));
    for (guint i = 0; module && i < module->functions->len; i++) {
        const GArray *statements = ((const struct ptx_function *)module->functions->pdata[i])->statements;
        for (guint k = 0; k < statements->len; k++) {
            const struct ptx_statement *statement = &g_array_index(statements, struct ptx_statement, k);
            g_assert(statement->begin < statement->end && statement->end <= size);
        }
    }
    ptx_module_free(module);
    return 0;
}
