#include "base/settings.h"

const char *const ftz_names[] = {[FTZ_OFF] = "off", [FTZ_F32] = "f32", [FTZ_ALL] = "all", NULL};
const char *const reference_names[] = {[REFERENCE_MPFR] = "mpfr",
                                       [REFERENCE_DD] = "dd",
                                       [REFERENCE_NONE] = "none",
                                       [REFERENCE_GPU] = "gpu",
                                       NULL};

struct arithmetic arithmetic_combined(struct arithmetic own, struct arithmetic asked)
{
    return (struct arithmetic){.fma = own.fma && asked.fma,
                               .ftz = MAX(own.ftz, asked.ftz),
                               .fast_math = own.fast_math || asked.fast_math,
                               .approximate_division = own.approximate_division || asked.approximate_division,
                               .approximate_sqrt = own.approximate_sqrt || asked.approximate_sqrt,
                               .tpb = asked.tpb};
}
