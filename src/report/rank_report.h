/* The dumps of a program's MPI ranks, merged. */
#pragma once

#include "report/json.h"
#include "report/outcome.h"

struct rank_report;

struct rank_report *rank_report_new(void);
void rank_report_free(struct rank_report *report);
void rank_report_add(struct rank_report *report, unsigned number, const struct outcome *outcome);
/* The dump of a rank that fails if any does, with the largest error among those. */
const char *rank_report_worst_dump(const struct rank_report *report);

void rank_report_print(const struct rank_report *report);
/* Adds "ranks" and "merged_arrays" to an entry of "cases". */
void rank_report_add_json(const struct rank_report *report, json_object *object);
