/* An excerpt is some blocks of one launch, run by a new executor from the memory of a leading device. It runs
 * before the leader does, and fetches only the pages that those blocks reach. */
#pragma once

#include "replay/replay.h"
#include "runner/runner.h"

struct excerpt;

struct excerpt_request {
    const struct replay *leader; /* about to run the launch */
    bool leader_has_host_build;  /* so that the two agree on the variables that the trace does not know */
    const GPtrArray *images;     /* of the host build */
    struct machine_options options;
    const GArray *blocks; /* uint64_t, in the order in which they are to run */
    /* NULL, or the set of the numbers of allocations that nothing has written yet */
    GHashTable *unwritten;
};

/* Returns NULL only if the leader fails. Call it from one thread of a parallel region. */
struct excerpt *excerpt_run(const struct excerpt_request *request, GError **error);
void excerpt_free(struct excerpt *excerpt);
typedef struct excerpt excerpt_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(excerpt_t, excerpt_free)

const struct machine *excerpt_machine(const struct excerpt *excerpt);
/* Why its launch failed, or NULL. */
const GError *excerpt_failure(const struct excerpt *excerpt);
/* Whether it got to its end with no defect, and within the range of its numbers. */
bool excerpt_is_sound(const struct excerpt *excerpt);
/* Whether it reached a variable that the leader could not give, so that nothing follows from it. */
bool excerpt_lacks_input(const struct excerpt *excerpt);

/* The elements of one view that an excerpt changed, there and on the leader. */
struct changed_elements {
    size_t count;
    struct array_values leader, excerpt;
    uint64_t *addresses;
};

/* Call it once the leader has run those blocks. If it ran no others, what it alone changed counts too. */
bool excerpt_changes(const struct excerpt *excerpt, const struct view *view, bool leader_ran_no_others,
                     struct changed_elements *changed, GError **error);
void changed_elements_clear(struct changed_elements *changed);
