/* What the parts of a watch share. */
#pragma once

#include "program/server.h"
#include "watch/code.h"
#include "watch/watch.h"

/* An allocation or a variable of the program. */
struct watched_region {
    struct allocation allocation;
    enum region_kind kind;
    uint64_t context, owner; /* the owner is a variable's module or library */
    struct location origin;
    struct watched_memory memory;
    bool is_in_trace;  /* the host's pinned memory is not, until a kernel is given it */
    bool is_explained; /* an event has written to it since it was last hashed */
    bool was_given;    /* to a kernel with PTX */
};

struct watch {
    struct device device; /* the session's leader */
    struct session *session;
    struct client *client; /* the process whose memory this is, or NULL */
    bool has_faulted;      /* the GPU has stopped a kernel, and shows no memory any more */
    GBytes *last_read;

    struct interval_map regions; /* struct watched_region */
    int allocation_count;
    bool is_hash_stale, has_unseen_writer;
    GHashTable *blurred; /* the numbers of the allocations that watch_may_have_missed_writes names */

    struct code_library *code;
    GHashTable *kernels; /* "CODE KIND SYMBOL" -> struct launch, with a module and a kernel only */
    GArray *opaque_kernels;
    bool has_advised;    /* on how to get PTX */
    GHashTable *lines;   /* GBytes of return addresses -> struct location */
    GHashTable *scripts; /* a file -> its lines */

    struct event launch; /* that is under way; its bytes are NULL if none is */
    GArray *places;      /* struct parameter_place, of that launch */
};

/* watch.c */
/* Gives the program a command. Returns its answer, or NULL if it failed. `address` may be NULL. */
GBytes *watch_command(struct watch *watch, enum command_kind kind, const void *payload, size_t size,
                      uint64_t *address, GError **error);
bool watch_foretell(struct watch *watch, const struct event *event, GError **error);
bool watch_tell(struct watch *watch, const struct event *event, GError **error);

/* regions.c */
struct watched_region *region_holding(const struct watch *watch, uint64_t address);
bool regions_allocate(struct watch *watch, struct watched_region region, GError **error);
/* Starts to follow a region that is in the trace and may hold anything, by a write of all its bytes. */
bool regions_adopt(struct watch *watch, struct watched_region *region, GError **error);
/* Releases those within the range, and those of a context, module or library. */
bool regions_release(struct watch *watch, uint64_t address, uint64_t size, GError **error);
bool regions_release_owned(struct watch *watch, uint64_t handle, GError **error);
bool regions_transfer(struct watch *watch, const struct transfer_notice *transfer, struct location origin,
                      GError **error);
const uint8_t *regions_read(struct device *device, uint64_t address, size_t size, GError **error);
void regions_note_unseen_writer(struct watch *watch);
bool regions_before_launch(struct watch *watch, GError **error);
bool regions_after_launch(struct watch *watch, GError **error);

/* kernels.c */
/* Sets the module and the kernel of the launch that is under way. A module joins the session here. */
bool kernels_identify(struct watch *watch, const struct launch_notice *notice, const char *symbol,
                      GError **error);
const char *kernels_launched_name(const struct watch *watch);
