/* Programs and recordings as the subjects of `run`, `explain` and `record`. */
#pragma once

#include "cli/request.h"
#include "recording/recorder.h"

/* Those of `record`, and those that only `run` and `explain` add to them. */
extern const struct option_spec recording_options[], live_options[];

/* Fails if an option is given that only programs take. */
bool refuse_program_options(const struct invocation *invocation, GError **error);
/* Fails if an option is given that only Lua cases take. */
bool refuse_case_options(const struct request *request, GError **error);

struct recording_purpose {
    bool logs_launches;
    unsigned repetition;  /* counted from 0 */
    uint64_t only_launch; /* in place of --kernel and --launches; 0 for none */
};

/* Runs the program that the operands name: once, or under --live once for each side. */
struct recording *record_from_command_line(const struct invocation *invocation, const struct request *request,
                                           struct recording_purpose purpose, GError **error);
