#include "finding/finding.h"

enum finding_kind finding_if_confirmed(enum finding_kind kind)
{
    switch (kind) {
    case FINDING_SUSPECT_RACE: return FINDING_RACE;
    case FINDING_SUSPECT_BARRIER: return FINDING_DIVERGENT_BARRIER;
    case FINDING_SUSPECT_READ: return FINDING_UNWRITTEN;
    case FINDING_SUSPECT_CONVERSION: return FINDING_INVALID_CONVERSION;
    default: return kind;
    }
}

const char *finding_words(enum finding_kind kind)
{
    switch (finding_if_confirmed(kind)) {
    case FINDING_RACE: return "a data race";
    case FINDING_DIVERGENT_BARRIER: return "a divergent barrier";
    case FINDING_UNWRITTEN: return "a read of unwritten memory";
    case FINDING_INVALID_CONVERSION: return "an invalid conversion to an integer";
    case FINDING_STREAM_RACE: return "a race between streams";
    case FINDING_FAILED_LAUNCH: return "a launch that a GPU refuses";
    default: return "an access out of bounds";
    }
}
