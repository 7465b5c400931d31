/* Answers questions about a running process from the debug information in its files. */
#pragma once

#include "ptx/ptx.h"
#include "runtime/protocol.h"
#include "trace/layout.h"

struct debug_info;

/* Either may be NULL. */
struct host_pointer {
    const char *name; /* interned; such as "grid.u[1]" */
    const struct element_layout *layout;
};

/* Nothing is read before the first question. */
struct debug_info *debug_info_new(int process_id);
void debug_info_free(struct debug_info *info);

/* The innermost line of the user's own code on this stack. Its file is NULL if there is none. */
struct location debug_info_line(struct debug_info *info, const struct stack_frame *frames, size_t count);
/* The same for a launch. nvcc gives the host a function of the kernel's name, at the kernel's own lines,
 * which is passed over. */
struct location debug_info_launch_line(struct debug_info *info, const struct stack_frame *frames,
                                       size_t count, const char *kernel);
/* What the user calls the pointer that is kept at `address`, and what it points to. */
struct host_pointer debug_info_pointer(struct debug_info *info, const struct stack_frame *frames,
                                       size_t count, uint64_t address);
