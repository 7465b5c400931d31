#include "result/defects.h"

struct defects *defects_new(void)
{
    struct defects *defects = g_new(struct defects, 1);
    *defects = (struct defects){.mistakes = g_array_new(FALSE, FALSE, sizeof(struct defect)),
                                .harmless = g_array_new(FALSE, FALSE, sizeof(struct defect)),
                                .left_out = g_array_new(FALSE, FALSE, sizeof(struct array_place))};
    return defects;
}

void defects_free(struct defects *defects)
{
    if (!defects)
        return;
    g_array_unref(defects->mistakes);
    g_array_unref(defects->harmless);
    g_array_unref(defects->left_out);
    g_free(defects);
}
