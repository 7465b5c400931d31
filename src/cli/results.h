/* Sends the outcomes of `run`, `explain` and `report` to the terminal or JSON, and to JUnit. */
#pragma once

#include "cli/checks.h"
#include "parting/parting.h"
#include "result/record.h"

struct results;

struct results *results_open(const struct invocation *invocation, const char *command, GError **error);
/* Reads a dump and reports on it. */
bool results_add(struct results *results, const char *dump_path, GError **error);
/* The same for the record that has just become that dump, which it takes over. */
bool results_add_record(struct results *results, struct record *record, const char *dump_path,
                        GError **error);
struct rank_dump {
    unsigned rank;
    const char *path;
};

/* Reports on the dumps of one program's ranks as one case. */
bool results_add_ranks(struct results *results, const GArray *dumps, GError **error);
/* Reports on a program that has only opaque kernels, and so no dump. */
void results_add_opaque(struct results *results, const char *name, const GArray *kernels);
/* Says where a program's repeated runs part, after its own report. That decides the status only if
 * `is_verdict`. */
void results_add_parting(struct results *results, const struct parting *parting, unsigned run,
                         bool is_verdict);
/* Returns the status of the whole command and frees `results`. If *error is set, the command stopped early,
 * and JSON and JUnit say so. */
enum status results_close(struct results *results, GError **error);
