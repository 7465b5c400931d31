/* Puts global memory back as it was before an attempt at a launch.
 *
 * The first store to each page copies that page to the log, with its tails and its states. So the cost
 * follows what a launch writes, and not how much memory there is. A page's stamp in `saved_in` is set only
 * once its copy is whole, so no worker writes to a page that is still being copied. */
#pragma once

#include "exec/region.h"

/* A region that the attempt has reached, and what it was like before. */
struct visit {
    struct region *region;
    bool was_changed, had_tails, had_states;
    bool is_written; /* by this launch; known after undo_commit */
};

struct undo_log {
    GMutex lock;
    uint64_t attempt;
    GArray *visits;   /* struct visit */
    GPtrArray *pages; /* the first `saved` hold copies; the rest are kept for later attempts */
    guint saved;
};

void undo_init(struct undo_log *log);
void undo_clear(struct undo_log *log);
void undo_begin(struct undo_log *log, uint64_t attempt);
/* Call once for a region, before the attempt's first access to it, and from one worker at a time. */
void undo_note_visit(struct undo_log *log, struct region *region);
/* Call before storing to the spans, from any worker. Shared, local and heap memory are passed over. */
void undo_save(struct undo_log *log, const struct span *spans, size_t count);
/* Each attempt ends with one of these. */
void undo_restore(struct undo_log *log);
void undo_commit(struct undo_log *log);
