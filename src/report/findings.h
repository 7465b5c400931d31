/* The parts of a report that say why: causes, and what `explain` adds. Each part starts with an empty
 * line, or prints nothing. */
#pragma once

#include "result/record.h"

/* "lbm.cu:41", not yet escaped. */
const char *source_place(const struct source_line *line);

/* Defects first, then the other causes at work. */
void findings_print_causes(const struct record *record);
void findings_print_latent_causes(const struct record *record);
void findings_print_experiments(const struct record *record);
void findings_print_line_errors(const struct record *record);
/* With the suggested tolerances, as flags. */
void findings_print_advice(const struct record *record);

/* The suggested tolerances as words of a command line: an option, its "GLOB=X", the next option, and so on.
 */
GPtrArray *findings_tolerance_flags(const struct record *record);
