/* Replaces what rests on the hardware's fixed functions or on the driver's private state with ordinary code,
 * which every device, check and number system understands. Every statement stays under its .loc. */
#pragma once

#include "compile/toolkit.h"
#include "ptx/ptx.h"

/* A variable that is added where a kernel synchronises its grid. It starts with what cooperative groups
 * expect of the driver. The word at GRID_COOPERATES must be all ones in a cooperative launch, and else 0. */
#define GRID_WORKSPACE "fpcompare_grid_workspace"
enum { GRID_COOPERATES = 8 };
/* A struct child_queue, which is added where kernels call the runtime. */
#define CHILD_QUEUE "fpcompare_child_queue"

char *lower_ptx(const char *ptx, const struct toolkit *toolkit, GError **error);

/* Its parts, which return NULL if they find nothing to replace. */
char *lower_textures(const char *ptx);
char *lower_children(const char *ptx);

/* PTX lays a kernel's parameters out as C does a struct. This returns the offset of the next, and moves *end
 * past it. */
static inline uint32_t place_parameter(const struct ptx_variable *parameter, uint32_t *end)
{
    size_t align = MAX(parameter->align, 1), offset = (*end + align - 1) / align * align;
    *end = (uint32_t)(offset + parameter->size);
    return (uint32_t)offset;
}
