#include "program/leader.h"

#include "base/memory.h"
#include "device/driver.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

/* The emulated device is a model of an H100, so that a program sizes its grids as it would there. */
enum { EMULATED_MULTIPROCESSORS = 132 };
enum { PRINTED_BY_A_LAUNCH = 64 << 20 };
enum { CU_DEVICE_MULTIPROCESSORS = 16 };
enum { CU_MISALIGNED = 716, CU_ILLEGAL_ADDRESS = 700, CU_ASSERTION = 710 };

static const uint64_t LOOP_LIMIT = UINT64_C(1) << 26;

/* The kernels are not known yet, so the reference is ready for floats too. */
static struct number_system reference_numbers(const struct settings *settings)
{
    return settings->reference == REFERENCE_DD || settings->reference == REFERENCE_GPU
               ? number_double_double(true)
               : number_mpfr(settings->precision, true);
}

/* The host's sides keep the order of threads even in a racy kernel, for which they must find its races. */
static struct device *executor_for(const struct settings *settings, enum leading_side side,
                                   unsigned repetition)
{
    bool is_device = side == LEADING_DEVICE;
    struct machine_options options = {.numbers = side == LEADING_REFERENCE ? reference_numbers(settings)
                                                                           : number_native(),
                                      .seed = is_device ? 1 + repetition : 0,
                                      .flushes_atomics = is_device,
                                      .output_bytes = PRINTED_BY_A_LAUNCH,
                                      .finds_races = !is_device,
                                      .loop_limit = settings->force ? UINT64_MAX : LOOP_LIMIT};
    return executor_new(&options);
}

static bool describe(struct leader *leader, GError **error)
{
    struct device_facts *facts = &leader->facts;
    struct gpu *gpu = leader->gpu;
    const char *arch = gpu ? gpu->info.arch : leader->toolkit.arch;
    uint32_t number = (uint32_t)g_ascii_strtoull(arch + strlen("sm_"), NULL, 10);
    int multiprocessors = EMULATED_MULTIPROCESSORS;
    size_t memory = (size_t)memory_limit();
    if (gpu &&
        !(CALL(gpu, error, cuDeviceGetAttribute, &multiprocessors, CU_DEVICE_MULTIPROCESSORS, gpu->device) &&
          CALL(gpu, error, cuDeviceTotalMem, &memory, gpu->device)))
        return false;
    *facts = (struct device_facts){.major = number / 10,
                                   .minor = number % 10,
                                   .multiprocessors = (uint32_t)multiprocessors,
                                   .memory = memory};
    g_strlcpy(facts->name, gpu ? gpu->info.name : "fpcompare emulated device", sizeof facts->name);
    return true;
}

static bool open_parts(struct leader *leader, const struct settings *settings, enum leading_side side,
                       unsigned repetition, GError **error)
{
    if (side == LEADING_DEVICE && !gpu_open_chosen(settings, &leader->gpu, error))
        return false;
    if (!toolkit_open(&leader->toolkit, settings->arch, leader->gpu ? leader->gpu->info.arch : NULL, error))
        return false;
    if (leader->gpu && (leader->gpu->output = memfd_create("printed", MFD_CLOEXEC)) < 0)
        return fail(error, "cannot keep what kernels print: %s", g_strerror(errno));
    leader->device = leader->gpu ? gpu_device_new(leader->gpu) : executor_for(settings, side, repetition);
    return describe(leader, error);
}

struct leader *leader_open(const struct settings *settings, enum leading_side side, unsigned repetition,
                           GError **error)
{
    struct leader *leader = g_new0(struct leader, 1);
    leader->variant = (struct variant){.kind = side == LEADING_DEVICE ? BUILD_DEVICE : BUILD_HOST,
                                       .arithmetic = settings->arithmetic};
    if (!open_parts(leader, settings, side, repetition, error))
        g_clear_pointer(&leader, leader_close);
    return leader;
}

void leader_close(struct leader *leader)
{
    if (!leader)
        return;
    if (leader->device)
        scratch_close(&leader->toolkit.scratch);
    device_free(leader->device);
    toolkit_clear(&leader->toolkit);
    if (leader->gpu && leader->gpu->output > 0)
        close(leader->gpu->output);
    gpu_close(leader->gpu);
    g_free(leader);
}

static enum fault gpu_fault(const struct gpu *gpu)
{
    switch (gpu->fault) {
    case 0: return FAULT_NONE;
    case CU_ILLEGAL_ADDRESS: return FAULT_ILLEGAL_ADDRESS;
    case CU_MISALIGNED: return FAULT_MISALIGNED;
    case CU_ASSERTION: return FAULT_ASSERTION;
    default: return FAULT_TRAP;
    }
}

/* A GPU maps memory in large pages, so it notices only an access that misses its array by far. */
static enum fault fault_of(const struct finding *finding)
{
    const struct place *place = &finding->place;
    if (finding->kind == FINDING_MISALIGNED)
        return FAULT_MISALIGNED;
    bool is_far = place->offset < -ALLOCATION_ALIGNMENT ||
                  place->offset > (int64_t)place->capacity + ALLOCATION_ALIGNMENT;
    return finding->kind == FINDING_OUT_OF_BOUNDS && (place->space == SPACE_GENERIC || is_far)
               ? FAULT_ILLEGAL_ADDRESS
               : FAULT_NONE;
}

enum fault leader_fault(struct leader *leader, bool has_failed, struct location *place)
{
    const struct machine *machine = leader->device->machine;
    if (!machine)
        return gpu_fault(leader->gpu);
    if (has_failed && machine_stop(machine) != STOPPED_BY_US)
        return machine_stop(machine) == STOPPED_BY_ASSERTION ? FAULT_ASSERTION : FAULT_TRAP;
    g_autoptr(GArray) findings = machine_findings(machine);
    for (unsigned i = 0; i < findings->len; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);
        if (finding->launch >= leader->first_unjudged && fault_of(finding) != FAULT_NONE) {
            leader->first_unjudged = finding->launch + 1;
            *place = finding->sites[0].location;
            return fault_of(finding);
        }
    }
    return FAULT_NONE;
}

void leader_take_output(const struct leader *leader, GString *output)
{
    if (leader->device->machine) {
        machine_take_output(leader->device->machine, output);
        return;
    }
    int file = leader->gpu->output;
    off_t size = lseek(file, 0, SEEK_CUR);
    if (size <= 0)
        return;
    g_autofree char *text = g_malloc((size_t)size);
    g_string_append_len(output, text, MAX(pread(file, text, (size_t)size, 0), 0));
    lseek(file, 0, SEEK_SET);
}
