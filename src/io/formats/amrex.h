/* The parts of an AMReX plotfile: its fields, which are MultiFabs, and its particles. */
#pragma once

#include "io/catalog.h"

enum { AMREX_MAX_AXES = 3 };

/* The first and last index along x, y and z. */
struct amrex_box {
    int rank;
    int64_t low[AMREX_MAX_AXES], high[AMREX_MAX_AXES];
};

/* Reads the whole numbers of a line, whatever stands between them. Returns how many, up to `most`. */
int amrex_integers(const char *line, int64_t *values, int most);
/* From the numbers of "((0,0) (7,5) (0,0))". Returns false if they are no box. */
bool amrex_box_from(struct amrex_box *box, const int64_t *values, int count);

/* Adds an array below `group` for each component of the MultiFab that the file `header` describes. `names`
 * and `domain` may be NULL. */
bool amrex_list_multifab(struct catalog *catalog, const char *header, const char *group,
                         const GPtrArray *names, const struct amrex_box *domain, GError **error);
bool amrex_list_particles(struct catalog *catalog, const char *folder, const char *group, GError **error);
