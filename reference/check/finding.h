/* Collects the findings of one machine, and merges those of the same kind and lines. */
#pragma once

#include "decode/instruction.h"
#include "finding/finding.h"

/* Safe to use from many threads. */
struct findings;

struct findings *findings_new(void);
void findings_free(struct findings *findings);
void findings_add(struct findings *findings, const struct finding *finding);

/* An unwritten read or an invalid conversion is harmless until its value has an effect. It is kept back as an
 * origin, whose number travels with the value. */
enum { UNKNOWN_ORIGIN, MOST_ORIGINS = 1 << 13 };
enum value_effect {
    VALUE_EFFECT_NONE_YET, /* it was copied to global memory, and counts if it turns out to be a result */
    VALUE_EFFECT_POSSIBLE, /* it decided something, which makes a suspect */
    VALUE_EFFECT_CERTAIN,
};
unsigned findings_add_origin(struct findings *findings, const struct finding *origin);
/* `use` has the site of the effect, and stands in for an unknown origin. */
void findings_add_effect(struct findings *findings, unsigned origin, const struct finding *use,
                         enum value_effect effect);
/* Makes VALUE_EFFECT_NONE_YET certain. */
void findings_confirm(struct findings *findings, unsigned origin);

/* Lets a launch be undone: findings_roll_back forgets all that was added since the last checkpoint. */
void findings_checkpoint(struct findings *findings);
void findings_roll_back(struct findings *findings);
/* A new array of struct finding, in order of kind and line. */
GArray *findings_list(struct findings *findings);
