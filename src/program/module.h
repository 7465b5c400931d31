/* The device code that a program registers as one: a source file, or all that were linked after separate
 * compilation. It can be built in any variant. */
#pragma once

#include "compile/compile.h"
#include "trace/trace.h"

struct program_module {
    char *name;                   /* for messages */
    GPtrArray *files;             /* struct module_file, which is private */
    GBytes *machine_code;         /* of a single file, or NULL */
    struct arithmetic arithmetic; /* that it was built with; the usual, if it was built without fpcompare */
    bool is_kept;                 /* `fpcompare nvcc` built all of it; otherwise its builds are `from_ptx` */
    GPtrArray *kernels, *variables; /* their PTX symbols; these are set by the first build */
};

/* `fatbins` holds GBytes, which are registered by the program or library at `path`. `variables` are the
 * symbols that its host code knows. */
struct program_module *program_module_new(const char *path, const GPtrArray *fatbins,
                                          const GPtrArray *variables, GError **error);
/* Of texts of PTX that were compiled or linked while the program ran. */
struct program_module *program_module_of_ptx(const char *name, const GPtrArray *texts);
void program_module_free(struct program_module *module);

/* The module's own arithmetic, with all that `asked` changes from the usual on top of it. */
struct arithmetic program_module_arithmetic(const struct program_module *module, struct arithmetic asked);
/* A device variant's arithmetic replaces the module's own. Free the result with build_free. Every build lists
 * the same kernels and variables. After the first, any thread may call this. */
struct build *program_module_build(struct program_module *module, const struct toolkit *toolkit,
                                   const struct variant *variant, GError **error);
/* The text that the file which a location names had when it was compiled, or NULL. */
const char *program_module_source(const struct program_module *module, const char *file);
