/* The options of `run` and `explain`, checked. */
#pragma once

#include "base/settings.h"
#include "case/plan.h"
#include "cli/cli.h"

extern const struct option_spec request_options[];
/* Those of them that choose what one side computes, which `exec` takes too. */
extern const struct option_spec side_options[];

struct request {
    struct settings settings;
    const char *output; /* from -o, or NULL */
    bool tpb_given, reference_given;
    GPtrArray *parameters, *includes, *defines; /* what the settings' lists borrow */
};

/* Clear the request afterwards, whether or not this fails. */
bool request_read(struct request *request, const struct invocation *invocation, GError **error);
void request_clear(struct request *request);

/* CASE[.SETTINGS], such as "lbm.nofma.tpb256": a plain file name that tells unlike runs apart. */
char *request_dump_stem(const struct request *request, const struct plan *plan);
