#include "device/device.h"

struct image *image_new(const struct build *build, enum build_kind kind, const struct trace_module *module)
{
    return image_of_variant(build, &(struct variant){.kind = kind}, module);
}

struct image *image_of_variant(const struct build *build, const struct variant *variant,
                               const struct trace_module *module)
{
    guint count = module->variables->len;
    g_assert(build->variables->len == count && build->kernels->len == module->kernels->len);
    g_autofree struct machine_symbol *symbols = g_new(struct machine_symbol, count + 1);
    for (guint i = 0; i < count; i++)
        symbols[i] = (struct machine_symbol){
            build->variables->pdata[i], g_array_index(module->variables, struct module_variable, i).address};
    bool is_device = variant->kind == BUILD_DEVICE;
    struct decode_options options = {.fuse = is_device,
                                     .aligns_tensor_sums = is_device != variant->swaps_tensor_sums,
                                     .is_lenient = variant->kind == BUILD_HOST_DEBUG};
    struct image *image = g_new(struct image, 1);
    *image = (struct image){build, module,
                            machine_module_new(build->module, module->number, symbols, count, options)};
    return image;
}

void image_free(struct image *image)
{
    if (!image)
        return;
    machine_module_free(image->code);
    g_free(image);
}

const struct machine_kernel *image_decoded_kernel(const struct image *image, unsigned kernel, GError **error)
{
    return machine_module_kernel(image->code, image->build->kernels->pdata[kernel], error);
}
