/* One run of nvcc: a wrapper around the user's source, in a folder of its own.
 *
 * nvcc passes its arguments through a shell, so it sees only names of ours. The user's macros and the name
 * of their source stand inside the wrapper, and their folders are reached through links. */
#pragma once

#include "compile/compile.h"
#include "compile/toolkit.h"

#define WRAPPER_NAME "wrapper.cu"
#define COMMON_FLAGS " -w --expt-relaxed-constexpr"

/* A kernel or variable that the case names. */
struct use {
    char *name;
    int line;
};

/* What a build needs of a plan, copied, since it is made in the background. */
struct unit {
    const struct toolkit *toolkit;
    char *folder;
    char *case_path, *source_path;
    GBytes *source;
    bool built_in;
    GPtrArray *defines;
    GPtrArray *folders;          /* the source's, then those to include */
    GArray *kernels, *variables; /* struct use */
};

/* One command for nvcc. Each flag has a blank before it. */
struct nvcc_request {
    const char *step;                  /* starts with -ptx or -E */
    const char *flags, *search_flags;  /* the second are those that bear on the search for headers */
    const char *own_part, *users_part; /* of the wrapper; the second holds all that the user has written */
};

/* nvcc.c: returns NULL with *complaint set if nvcc refuses the wrapper, or else with *error set. */
char *nvcc_compile(const struct unit *unit, const struct nvcc_request *request, char **complaint,
                   GError **error);

/* headers.c: flags that spare nvcc the headers which that part of the wrapper does not use. */
char *unit_unused_headers(const struct unit *unit, const char *users_part);

/* unit.c */
struct unit *unit_new(const struct toolkit *toolkit, const struct plan *plan);
void unit_free(struct unit *unit);
bool unit_is_ptx(const struct unit *unit);
bool unit_make_folder(struct unit *unit, GError **error);
/* Writes the wrapper, with `before` and `after` around the source, and returns what nvcc makes of it. `step`
 * starts with -ptx or -E, and each of `flags` has a blank before it. */
char *unit_compile(const struct unit *unit, const char *step, const char *flags, const char *before,
                   const char *after, char **complaint, GError **error);
/* A ptx_file_namer whose context is the unit. */
const char *unit_name_file(const char *path, void *context);

/* probe.c: asks the compiler for the symbol and type of each kernel and variable. */
#define KERNEL_PROBE "fpcompare_kernel_"
#define VARIABLE_PROBE "fpcompare_variable_"
#define SIGNATURE_PROBE "fpcompare_signature_"
extern const char probe_definitions[];
char *probe_questions(const struct unit *unit);
/* The same and more, whose answers are in the debugging information. */
char *probe_signatures(const struct unit *unit);
/* Moves the answers from the build's PTX into its lists. */
bool probe_take_answers(const struct unit *unit, struct build *build, GError **error);

/* debug_types.c: PTX with those answers and no code, which ptxas would take long over. */
char *debug_types_without_code(const char *ptx);
/* Fills the build's `parameter_types` from the cubin of that PTX. */
void debug_types_read(struct build *build, unsigned kernel_count, GBytes *cubin);

/* ptx_source.c: the same answers for a source that is PTX, from the build's module. */
bool ptx_source_resolve(const struct unit *unit, struct build *build, GError **error);

/* diagnose.c: turns all that a program printed into one message. Returns false. */
bool diagnose(const struct unit *unit, const char *complaint, GError **error);
/* The same for a complaint that names no line. */
bool diagnose_unlocated(const char *source_path, const char *complaint, GError **error);
/* Says that a use names nothing, and what there is instead. Returns false. */
bool diagnose_unknown(const struct unit *unit, const struct use *use, const char *kind, GPtrArray *known,
                      GError **error);

/* declarations.c: a GPtrArray of struct declaration, for the kernels in the user's files. */
GPtrArray *unit_declarations(const struct unit *unit, GError **error);

/* build.c */
struct build *build_make(const struct unit *unit, const struct variant *variant, GError **error);
