/* The parts of a report that say why: causes, and what `explain` adds. Each part starts with an empty
 * line, or prints nothing. */
#pragma once

#include "result/record.h"

/* The findings of one report, while it is printed. */
struct printed_findings {
    const struct record *record;
    GHashTable *said; /* the remedies and the places of statements so far, which are not given again */
};

struct printed_findings findings_open(const struct record *record);
void findings_close(struct printed_findings *findings);

/* Defects first, then the other causes at work. */
void findings_print_causes(struct printed_findings *findings);
void findings_print_latent_causes(const struct record *record);
void findings_print_experiments(const struct record *record);
void findings_print_line_errors(struct printed_findings *findings);
/* With the suggested tolerances, as flags. */
void findings_print_advice(struct printed_findings *findings);

/* The suggested tolerances as words of a command line: an option, its "GLOB=X", the next option, and so on.
 */
GPtrArray *findings_tolerance_flags(const struct record *record);
