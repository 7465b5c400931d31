#include "result/kernel.h"

static void kernel_result_clear(void *data)
{
    struct kernel_result *kernel = data;
    g_free(kernel->name);
    g_free(kernel->worst_array);
}

GArray *kernel_results_new(void)
{
    GArray *list = g_array_new(FALSE, TRUE, sizeof(struct kernel_result));
    g_array_set_clear_func(list, kernel_result_clear);
    return list;
}
