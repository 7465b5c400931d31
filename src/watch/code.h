/* The device code that a watched program has given its driver, by the handles that it got for it. */
#pragma once

#include "program/module.h"

/* One module or library. */
struct device_code {
    unsigned serial;
    uint64_t handle;
    bool is_library;
    char *path;         /* of the file that held it; empty if it was made at run time */
    GPtrArray *inputs;  /* GBytes that end with a NUL: the code itself, or what it was linked from */
    char *why_opaque;   /* NULL unless all its kernels are known to be */
    int session_module; /* -1 until it has joined the session */
};

struct code_library;

struct code_library *code_library_new(void);
void code_library_free(struct code_library *library);

/* These take the payload of the notice of the same name. */
void code_library_load(struct code_library *library, uint64_t handle, bool is_library, GBytes *payload);
void code_library_add_link_input(struct code_library *library, uint64_t linker, GBytes *payload);
void code_library_link(struct code_library *library, uint64_t linker, GBytes *payload);
void code_library_derive(struct code_library *library, uint64_t handle, uint64_t source);
void code_library_unload(struct code_library *library, uint64_t handle);

/* NULL if the handle is not known. */
struct device_code *code_library_find(const struct code_library *library, uint64_t handle);
/* Its PTX, as texts; none if it has none. */
GPtrArray *device_code_texts(const struct device_code *code);
/* `symbol` names a module that came from no file. */
struct program_module *device_code_module(const struct device_code *code, const GPtrArray *texts,
                                          const char *symbol);
