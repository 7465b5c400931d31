#include "finding/consequences.h"

static bool is_at_fault(const struct finding *finding)
{
    return finding_is_defect(finding_if_confirmed(finding->kind));
}

bool race_may_have_consequences(const GArray *findings)
{
    size_t races = 0, faults = 0;
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        races += finding->kind == FINDING_RACE;
        faults += is_at_fault(finding);
    }
    return races > 0 && faults > 1;
}

/* Another order may pair a racing line with another partner. */
static bool recurs_in(const GArray *others, const struct finding *finding)
{
    enum finding_kind kind = finding_if_confirmed(finding->kind);
    for (guint i = 0; i < others->len; i++) {
        const struct finding *other = &g_array_index(others, struct finding, i);
        bool same_lines = kind == FINDING_RACE
                              ? findings_share_line(other, finding)
                              : location_equal(other->sites[0].location, finding->sites[0].location);
        if (finding_if_confirmed(other->kind) == kind && other->kernel == finding->kernel && same_lines)
            return true;
    }
    return false;
}

void mark_consequences_of_races(GArray *findings, const GArray *in_lockstep)
{
    uint64_t first_racing_launch = UINT64_MAX;
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        if (finding->kind == FINDING_RACE && recurs_in(in_lockstep, finding))
            first_racing_launch = MIN(first_racing_launch, finding->launch);
    }
    for (guint i = 0; i < findings->len; i++) {
        struct finding *finding = &g_array_index(findings, struct finding, i);
        finding->follows_race = is_at_fault(finding) && finding->launch >= first_racing_launch &&
                                !recurs_in(in_lockstep, finding);
    }
}
