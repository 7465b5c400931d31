/* A name, a type and a shape, laid over untyped device memory. An array is a view, and so is each member of
 * an array of structs. */
#pragma once

#include "base/element.h"

#define READ_AT_END SIZE_MAX

struct view {
    const char *name; /* interned */
    enum element_type type;
    struct shape shape;
    size_t count;
    uint64_t address;                 /* of the first element */
    uint64_t strides[SHAPE_MAX_RANK]; /* in bytes, by axis */
    int allocation;                   /* the number of the one that holds it, or -1 for a module's variable */
    size_t exists_from;               /* its memory is there from this event on, until it is read */
    size_t read_at;                   /* its result is what it holds just before this event */
    void *expected;                   /* what the user's own program got, without gaps; borrowed; or NULL */
    enum { COMPARED_IF_CHANGED, COMPARED_ALWAYS, COMPARED_NEVER } compared;
};

static inline bool view_exists_at(const struct view *view, size_t event)
{
    return event >= view->exists_from && event <= view->read_at;
}

/* Of its elements without gaps. */
static inline size_t view_bytes(const struct view *view)
{
    return view->count * element_size(view->type);
}

/* Sets the count, and the strides of elements that lie `spacing` bytes apart in C order. */
void view_lay_out(struct view *view, uint64_t spacing);
/* The bytes from the first element to this one, counted in C order. */
uint64_t view_offset(const struct view *view, size_t index);
/* The bytes from the first element to the end of the last. */
uint64_t view_extent(const struct view *view);
/* The elements without gaps, from the `view_extent` bytes at its address. Free them with g_free. */
void *view_gather(const struct view *view, const uint8_t *memory);
