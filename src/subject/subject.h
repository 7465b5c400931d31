/* What a run is about: a Lua case, or a recorded program. The rest of the run knows it only as traces, builds
 * and lines of source. A subject owns all that it returns, but for those lines. */
#pragma once

#include "compile/compile.h"
#include "trace/trace.h"

#define HOST_BUILD ((struct variant){.kind = BUILD_HOST})
#define DEBUG_BUILD ((struct variant){.kind = BUILD_HOST_DEBUG})

static inline struct variant device_build(struct arithmetic arithmetic)
{
    return (struct variant){.kind = BUILD_DEVICE, .arithmetic = arithmetic};
}

/* The backward branches of one thread. A real kernel stays far below this, and the executor gets there in
 * seconds. */
static inline uint64_t loop_limit_for(const struct settings *settings)
{
    return settings->force ? UINT64_MAX : UINT64_C(1) << 26;
}

struct gpu;
struct recording;
struct subject;

struct subject_methods {
    /* Starts a build of every module in the background. */
    void (*prepare)(struct subject *subject, const struct variant *variant);
    const struct trace *(*trace)(struct subject *subject, unsigned tpb, GError **error);
    const struct build *(*build)(struct subject *subject, const struct trace *trace, unsigned module,
                                 const struct variant *variant, GError **error);
    /* The whole file, or NULL when it cannot be read. Free it with g_free. */
    char *(*source_text)(struct subject *subject, const char *file);
    void (*free)(struct subject *subject);
};

struct subject {
    const struct subject_methods *methods;
    const char *name;
    const char *path, *source_path; /* as messages should spell them */
    const GPtrArray *parameters;    /* NAME=VALUE */
    GArray *other_block_sizes;      /* unsigned: those at which it can run too */
    struct arithmetic arithmetic;   /* of a recording: the settings', on top of those that it was made with */
    const struct recording *recording; /* NULL for a Lua case */
};

/* `name` is a built-in case or the path of a .lua file. `gpu` is NULL if the device is emulated. The cases
 * of one command share *compiler: the first makes it, and the caller frees it after the last. */
struct subject *case_subject_open(const char *name, const struct settings *settings, struct gpu *gpu,
                                  struct compiler **compiler, GError **error);
/* It takes the recording over. `path` is for messages. */
struct subject *recording_subject_open(struct recording *recording, const char *path,
                                       const struct settings *settings, struct gpu *gpu, GError **error);
