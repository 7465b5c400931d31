#include "cli/commands.h"
#include "compile/toolkit.h"
#include "program/wrapper.h"

bool names_nvcc(const char *word)
{
    return word && word[0] != '-' && (g_str_equal(word, "nvcc") || g_str_has_suffix(word, "/nvcc"));
}

static char *find_nvcc(const char *given, GError **error)
{
    if (!given || !strchr(given, '/'))
        return toolkit_find_nvcc(error);
    return g_canonicalize_filename(given, NULL);
}

static enum status run(const struct invocation *invocation, GError **error)
{
    const char *given = names_nvcc(invocation->operands[0]) ? invocation->operands[0] : NULL;
    g_autofree char *nvcc = find_nvcc(given, error);
    if (!nvcc)
        return STATUS_ERROR;
    g_autoptr(GPtrArray) command = g_ptr_array_new();
    g_ptr_array_add(command, nvcc);
    for (int i = given ? 1 : 0; i <= invocation->operand_count; i++)
        g_ptr_array_add(command, invocation->operands[i]);

    struct scratch scratch = {0};
    int status = 0;
    if (scratch_open(&scratch, error)) {
        wrapper_run(&scratch, (char **)command->pdata, &status, error);
        scratch_close(&scratch);
    }
    scratch_clear(&scratch);
    return status_of_process(status);
}

const struct command nvcc_command = {
    .name = "nvcc",
    .operands = "[PATH-TO-NVCC] ARGUMENT...",
    .summary = "build as nvcc does, and keep what fpcompare needs",
    .description = "Runs nvcc with these arguments, and exits as it does. Each object also gets what is "
                   "needed to compile its "
                   "device code again in other arithmetic, and programs are linked with the shared CUDA "
                   "runtime. They still run on a GPU by "
                   "themselves.\n"
                   "Every argument is nvcc's, but for --help alone; 'fpcompare nvcc -h' prints nvcc's help.",
    .examples = "make NVCC=\"fpcompare nvcc\"\n"
                "cmake -B b -DCMAKE_CUDA_COMPILER_LAUNCHER=fpcompare \\\n"
                "      -DCMAKE_CUDA_RUNTIME_LIBRARY=Shared",
    .max_operands = OPERANDS_ANY,
    .has_foreign_arguments = true,
    .run = run,
};
