#include "run/run.h"
#include "cli/cases.h"
#include "cli/checks.h"
#include "cli/commands.h"
#include "cli/recordings.h"

static enum status run(const struct invocation *invocation, GError **error)
{
    static char *const default_cases[] = {"lbm", "ibm", "reduce", NULL};
    return cases_run(invocation, "run", invocation->operand_count ? invocation->operands : default_cases,
                     run_subject, error);
}

const struct command run_command = {
    .name = "run",
    .operands = "[CASE... | PROGRAM]",
    .summary = "run CUDA kernels on the GPU, on the CPU and in high precision",
    .description = "Runs kernels on the GPU, as a CPU loop, and in high precision; writes the results to an "
                   "HDF5 dump; and reports "
                   "how far they are apart. Without a GPU the device is emulated.\n"
                   "PROGRAM is 'SOURCE... [-- ARGUMENT...]', or '-- COMMAND [ARGUMENT...]' for one built "
                   "with 'fpcompare nvcc'; with a GPU, any command will do. "
                   "CASE is a recording, a .lua file or a built-in name; the default is lbm ibm reduce.\n"
                   "Exits 1 on a defect, on an error that rounding does not explain, or beyond a tolerance.",
    .examples = "fpcompare run heat.cu -- 256\n"
                "fpcompare run --nofma --tpb 256\n"
                "fpcompare run ibm --set spread=racy\n"
                "fpcompare run lbm --atol 1e-13 --junit results.xml",
    .max_operands = OPERANDS_ANY,
    .options = {request_options, recording_options, live_options, check_options},
    .run = run,
};
