/* The memory that the device knows, and the host's copies of some of it. */
#pragma once

#include "runtime.h"

struct runtime_allocation {
    char *address; /* on the device */
    size_t size;
    enum memory_kind kind;
    unsigned flags;   /* as the program gave them */
    bool is_of_graph; /* a graph allocates it each time it runs, so it stays */
    char *host;       /* where the host reads and writes it, or NULL; equal to `address` unless registered */
    char *agreed;     /* see mirror.c; NULL until the device can reach the host's copy */
    bool is_stale;    /* the device may have changed its copy since the host's was brought up to date */
    bool is_watched;  /* its pages tell whether the host has touched them since the last launch */
    struct runtime_allocation *next_mirror; /* among those with a `host` */
};

/* allocations.c */
/* `holder` is where the program will keep the pointer, which gives the allocation its name. `host` is given
 * for registered memory. Returns NULL if memory is short. */
struct runtime_allocation *allocation_new(enum memory_kind kind, size_t size, const void *holder, char *host);
void allocation_add_variable(char *address, size_t size, bool is_managed);
void allocation_free(struct runtime_allocation *allocation, uint32_t stream_number);
/* Frees all but the variables. */
void allocations_free_all(void);
size_t allocations_device_bytes(void);
/* The allocation that holds this device address or host address, or NULL. */
struct runtime_allocation *allocation_holding(const void *pointer);
/* How far a device address or host address lies into the allocation that holds it. */
size_t allocation_offset(const struct runtime_allocation *allocation, const char *pointer);
/* Whether the pointer lies in the range from which the device's addresses have come. */
bool is_device_address(const void *pointer);

/* mirror.c */
void mirror_add(struct runtime_allocation *allocation);
void mirror_remove(struct runtime_allocation *allocation);
/* The allocation whose host copy overlaps these bytes, or NULL. */
struct runtime_allocation *mirror_overlapping(const void *pointer, size_t size);
/* From now on the device may reach it. */
void mirror_expose(struct runtime_allocation *allocation);
/* Exposes all to which these bytes, on their way to the device, hold a pointer. */
void mirrors_expose_pointees(const void *bytes, size_t size);
/* Sends what the host has changed. Call it before work that may use the allocation. */
void mirror_send(struct runtime_allocation *mirror);
void mirrors_send(void);
/* Fetches what the device has changed. Call it when the host has waited for the device. */
void mirrors_fetch(void);
/* Fetches only those that the host has touched since the last launch. */
void mirrors_fetch_if_touched(void);
/* Call it after a launch. It fetches those that the host may poll or update atomically without waiting: all
 * of them if the kernel `meets_host`, and else the small ones that are not watched. */
void mirrors_follow_launch(bool meets_host);
