/* The options of `run` and `explain`, checked. */
#pragma once

#include "base/settings.h"
#include "cli/cli.h"

extern const struct option_spec request_options[];
/* Those of them that choose what one side computes, which `exec` takes too. */
extern const struct option_spec side_options[];

struct request {
    struct settings settings;
    const char *output; /* from -o, or NULL */
    const char *rank;   /* ".rank3" in the names of its files, for one of a program's MPI ranks; or NULL */
    bool tpb_given, reference_given;
    GPtrArray *parameters, *includes, *defines; /* what the settings' lists borrow */
};

/* Clear the request afterwards, whether or not this fails. */
bool request_read(struct request *request, const struct invocation *invocation, GError **error);
/* Gives this process files of its own, if a launcher such as mpirun has started several. */
void request_take_rank(struct request *request);
void request_clear(struct request *request);

/* CASE[.SETTINGS], such as "lbm.nofma.tpb256": a plain file name that tells unlike runs apart.
 * `parameters` are those that the case reads, in their order; NULL for a program. */
char *request_dump_stem(const struct request *request, const char *name, const GPtrArray *parameters);
/* The folder for what is written, or NULL if -o names a file. */
const char *request_folder(const struct request *request);
/* What -o names, or else FOLDER/STEM followed by `ending`. Free it with g_free. */
char *request_path(const struct request *request, const char *stem, const char *ending);
