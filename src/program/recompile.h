/* The device code of a kept file, in the arithmetic of any variant. */
#pragma once

#include "compile/compile.h"
#include "program/kept.h"

/* The arithmetic that the file was built with. `tpb` is not set. */
struct arithmetic kept_file_arithmetic(const struct kept_file *file);
/* Its PTX for the variant, with the same names for its kernels and variables as the program has. */
char *kept_file_compile(const struct kept_file *file, const struct toolkit *toolkit,
                        const struct variant *variant, GError **error);
