#include "base/text.h"
#include "cli/commands.h"
#include "cli/program.h"
#include "cli/recordings.h"
#include "recording/file.h"
#include "report/parting_report.h"
#include "report/terminal.h"

static const struct option_spec record_options[] = {
    {'o', "output", "FILE", "where the recording goes (default: fpcompare-out/PROGRAM.recording.h5)"},
    {0},
};

static char *choose_path(const struct invocation *invocation, struct request *request, GError **error)
{
    struct program_spec program;
    if (!program_read(&program, invocation, error))
        return NULL;
    request_take_rank(request);
    g_autofree char *name = program_spec_name(&program);
    g_autofree char *stem = request_dump_stem(request, name, NULL);
    g_autofree char *path = request_path(request, stem, ".recording.h5");
    return recording_check(path, error) ? g_steal_pointer(&path) : NULL;
}

static void print_result(const struct invocation *invocation, const struct recording *recording,
                         const char *path)
{
    uint64_t launches = 0;
    for (size_t at = 0; at < recording->trace->events->len; at++)
        launches += trace_event(recording->trace, at)->kind == EVENT_LAUNCH;
    const GArray *opaque = recording->log->opaque_kernels;
    uint64_t kernels = recording->trace->kernel_count + opaque->len;
    for (guint i = 0; i < opaque->len; i++)
        launches += g_array_index(opaque, struct opaque_kernel, i).launches;
    if (!invocation->json) {
        opaque_kernels_print(opaque);
        printf("Recorded %s of %s: %s\n", text_counted(launches, "launch", "launches"),
               text_counted(kernels, "kernel", "kernels"), escaped(path));
        return;
    }
    json_object *root = json_object_new_object();
    json_set_text(root, "recording", path);
    json_set_count(root, "launches", launches);
    json_set_count(root, "kernels", kernels);
    json_set(root, "opaque_kernels", opaque_kernels_json(opaque));
    json_set_text(root, "failure", recording->failure);
    json_finish(root);
}

static enum status record(const struct invocation *invocation, GError **error)
{
    struct request request;
    g_autofree char *path =
        request_read(&request, invocation, error) ? choose_path(invocation, &request, error) : NULL;
    g_autoptr(recording_t) recording =
        path ? record_from_command_line(invocation, &request,
                                        (struct recording_purpose){.logs_launches = true}, error)
             : NULL;
    if (recording && recording_write(recording, request.settings.arch, path, error)) {
        print_result(invocation, recording, path);
        if (recording->failure)
            fail(error, "%s; the recording holds what it did until then", recording->failure);
    }
    request_clear(&request);
    return STATUS_SAME;
}

const struct command record_command = {
    .name = "record",
    .operands = "{SOURCE... [-- ARGUMENT...] | -- COMMAND [ARGUMENT...]}",
    .summary = "run a CUDA program and write a recording of it",
    .description = "Runs a whole program once, and writes all that its device saw to a file: its kernels, "
                   "its uploads and "
                   "its launches. 'fpcompare run FILE' and 'fpcompare explain FILE' take that as a case, on "
                   "any machine, "
                   "with no source and no GPU. The recording holds the program's input data and the text of "
                   "its sources.",
    .examples = "fpcompare record -o solver.h5 -- ./solver input.cfg\n"
                "fpcompare explain solver.h5",
    .max_operands = OPERANDS_ANY,
    .options = {record_options, side_options, recording_options},
    .run = record,
};
