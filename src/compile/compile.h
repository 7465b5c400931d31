/* nvcc turns a plan's source into builds. Builds are made in the background, several at once, and kept. */
#pragma once

#include "base/settings.h"
#include "case/plan.h"
#include "compile/toolkit.h"
#include "compile/types.h"
#include "ptx/ptx.h"

enum build_kind {
    BUILD_DEVICE,     /* as the user's own nvcc would build it, with the variant's arithmetic */
    BUILD_HOST,       /* for `cpu` and `reference`: no contraction or flushing, math functions as calls */
    BUILD_HOST_DEBUG, /* the same with -G, which keeps local arrays in memory */
    BUILD_CUDA_MATH,  /* no kernels, only the PTX of CUDA's code for the variant's `math_functions` */
    BUILD_TYPES,      /* nothing to run: only `parameter_types` */
};

struct variant {
    enum build_kind kind;
    struct arithmetic arithmetic; /* of a device build; `tpb` plays no part */
    /* Names of math functions, ending with NULL. A host build runs CUDA's own code for `cuda_function`, if
     * that is not NULL. It must be among them, and all builds with the same list share one run of nvcc. */
    const char *const *math_functions;
    const char *cuda_function;
    /* The executor gives a host build the sums of a GPU's tensor cores, and a device build those of a CPU. */
    bool swaps_tensor_sums;
};

struct build {
    const struct toolkit *toolkit; /* that made it */
    char *name;                    /* of the source, for messages */
    char *ptx;
    struct ptx_module *module; /* locations name the user's files as the user spells them */
    GBytes *cubin;             /* of a device build when there is a GPU; else NULL */
    GPtrArray *kernels;        /* the PTX symbol of each of plan.kernels */
    GPtrArray *variables;      /* the PTX symbol of each of plan.variables */
    GPtrArray *kernel_types;   /* for each kernel, a GArray of struct cxx_type: its parameters */
    GArray *variable_types;    /* struct cxx_type */
    GPtrArray
        *parameter_types; /* for each kernel, a list of struct data_type, each NULL if it is not known */
    GPtrArray *type_pool;
    bool from_ptx;           /* the source was PTX: its math is inlined and its contraction fixed */
    char *compiler;          /* "nvcc 13.0.88" */
    char *arch;              /* "sm_90" */
    char *source_hash;       /* SHA-256 */
    char *flags;             /* all of nvcc's; NULL for PTX */
    char *environment_flags; /* those in NVCC_PREPEND_FLAGS and NVCC_APPEND_FLAGS; NULL for PTX */
    char *ptxas_options;     /* of a device build */
};

/* Where PTX comes from. */
struct ptx_origin {
    const char *name; /* of the source, for messages */
    bool is_given;    /* as `from_ptx` */
    ptx_file_namer *name_file;
    void *context; /* of `name_file` */
};

/* A build of PTX that was made elsewhere, with no plan, so its lists are empty. It takes `ptx`. */
struct build *build_from_ptx(const struct toolkit *toolkit, char *ptx, const struct ptx_origin *origin,
                             const struct variant *variant, GError **error);
void build_free(struct build *build);
/* The registers that ptxas gives each thread of a device build's kernel. It needs no GPU. */
bool build_registers(const struct toolkit *toolkit, const struct build *build, const char *kernel,
                     unsigned *registers, GError **error);

/* The PTX of BUILD_CUDA_MATH, and the host build in which `function` runs that code. */
char *cuda_math_compile(const struct toolkit *toolkit, const char *const *functions, GError **error);
struct build *cuda_math_link(const struct toolkit *toolkit, const struct build *host, const char *library,
                             const char *function, GError **error);

struct compiler;

/* `arch` is the user's choice and `gpu_arch` the GPU's; either may be NULL. With neither it is sm_90. */
struct compiler *compiler_new(const char *arch, const char *gpu_arch, GError **error);
/* Frees its builds too. */
void compiler_free(struct compiler *compiler);

const struct toolkit *compiler_toolkit(const struct compiler *compiler);

/* Queues a build and returns at once. Start all that will be needed, most urgent first, then get them. */
void compiler_start(struct compiler *compiler, const struct plan *plan, const struct variant *variant);
/* Waits for a build, which the compiler owns. Plans with the same source, defines, includes, kernels and
 * variables get the same object, so equal pointers tell that a build serves another block size too.
 * Both functions may be called from any thread. */
const struct build *compiler_get(struct compiler *compiler, const struct plan *plan,
                                 const struct variant *variant, GError **error);

/* A kernel as the source defines it. */
struct declaration {
    char *name;        /* with its namespaces */
    char **parameters; /* as written: "const double *x" */
    bool is_template;
    struct location location;
};

/* The kernels that the user's files define, as struct declaration; none for a PTX source. */
GPtrArray *compiler_declarations(struct compiler *compiler, const struct plan *plan, GError **error);

/* The type of a kernel's parameter, with its members. The first call makes a build. NULL if it is not known,
 * as for a PTX source. */
const struct data_type *compiler_parameter_type(struct compiler *compiler, const struct plan *plan,
                                                unsigned kernel, unsigned parameter);

/* Checks the plan's arguments and constants against their C++ types, and fills each launch's `parameters`
 * and `pointers` and each constant's `bytes`. Once a plan, with any of its builds: the bytes serve all. */
bool compiler_bind(struct compiler *compiler, const struct build *build, struct plan *plan, GError **error);
