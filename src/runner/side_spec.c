#include "runner/side_spec.h"

struct side_spec emulation(struct arithmetic arithmetic, uint64_t seed)
{
    return (struct side_spec){.label = "emulated device",
                              .variant = device_build(arithmetic),
                              .machine = {.seed = seed, .flushes_atomics = true}};
}

struct side_spec on_gpu(struct arithmetic arithmetic)
{
    return (struct side_spec){.label = "GPU", .variant = device_build(arithmetic), .is_on_gpu = true};
}

struct number_system numbers_for(const struct side_spec *spec, const GPtrArray *decoded_kernels)
{
    bool is_narrow = false;
    for (guint i = 0; i < decoded_kernels->len; i++)
        is_narrow |= ((const struct machine_kernel *)decoded_kernels->pdata[i])->is_narrow;
    switch (spec->numbers) {
    case NUMBERS_MPFR: return number_mpfr(spec->precision, is_narrow);
    case NUMBERS_DOUBLE_DOUBLE: return number_double_double(is_narrow);
    case NUMBERS_GIVEN: return spec->machine.numbers;
    case NUMBERS_NATIVE: break;
    }
    return number_native();
}
