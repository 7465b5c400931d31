/* A launch is announced while memory is as it finds it, and again once it has ended. */
#include "injection/injection.h"

enum launch_call { BY_ARGUMENTS, BY_ARGUMENTS_COOPERATIVE, BY_CONFIGURATION };
enum { MOST_PARAMETERS = 1 << 12 };

static struct launch_notice notice;
static struct parameter_place places[MOST_PARAMETERS];
static char parameters[MOST_PARAMETER_BYTES];

struct values {
    void **each, **extra;
};

static bool has_clusters(const CUlaunchAttribute *attribute)
{
    return attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION &&
           attribute->value.clusterDim.x * attribute->value.clusterDim.y * attribute->value.clusterDim.z > 1;
}

static struct values read_configuration(const struct driver_call *call)
{
    const struct {
        const CUlaunchConfig *configuration;
        void *function;
        struct values values;
    } *given = call->arguments;
    const CUlaunchConfig *shape = given->configuration;
    notice.kind = LAUNCH_PLAIN;
    notice.function = (uint64_t)given->function;
    memcpy(notice.grid, (uint32_t[]){shape->gridDimX, shape->gridDimY, shape->gridDimZ}, sizeof notice.grid);
    memcpy(notice.block, (uint32_t[]){shape->blockDimX, shape->blockDimY, shape->blockDimZ},
           sizeof notice.block);
    notice.shared_bytes = shape->sharedMemBytes;
    for (unsigned i = 0; i < shape->numAttrs; i++)
        if (has_clusters(&shape->attrs[i]))
            notice.kind = LAUNCH_OF_CLUSTERS;
        else if (shape->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE && shape->attrs[i].value.cooperative)
            notice.kind = LAUNCH_COOPERATIVE;
    return given->values;
}

static struct values read_arguments(const struct driver_call *call)
{
    const struct {
        void *function;
        unsigned grid[3], block[3], shared_bytes;
        CUstream stream;
        void **each, **extra; /* a cooperative launch lacks the last */
    } *given = call->arguments;
    notice.function = (uint64_t)given->function;
    memcpy(notice.grid, given->grid, sizeof notice.grid);
    memcpy(notice.block, given->block, sizeof notice.block);
    notice.shared_bytes = given->shared_bytes;
    notice.kind = call->variant == BY_ARGUMENTS ? LAUNCH_PLAIN : LAUNCH_COOPERATIVE;
    return (struct values){given->each, call->variant == BY_ARGUMENTS ? given->extra : NULL};
}

static const void *extra_value(void *const *extra, const void *key)
{
    for (; extra && *extra != CU_LAUNCH_PARAM_END; extra += 2)
        if (*extra == key)
            return extra[1];
    return NULL;
}

/* The handle is a function of a module or a kernel of a library, and only the matching calls answer. */
static void pack_parameters(struct values values)
{
    void *function = (void *)notice.function, *owner = NULL;
    size_t offset = 0, size = 0;
    bool is_function = driver.cuFuncGetModule((CUmodule *)&owner, function) == CUDA_SUCCESS;
    if (!is_function && driver.kernel_library)
        driver.kernel_library(&owner, function);
    notice.owner = (uint64_t)owner;
    is_function = driver.function_parameter(function, 0, &offset, &size) == CUDA_SUCCESS;
    const char *packed = extra_value(values.extra, CU_LAUNCH_PARAM_BUFFER_POINTER);
    for (unsigned i = 0; i < MOST_PARAMETERS && (values.each || packed); i++) {
        if ((is_function ? driver.function_parameter : driver.kernel_parameter)(function, i, &offset,
                                                                                &size) ||
            offset < notice.parameter_bytes || offset + size > sizeof parameters)
            break;
        memset(parameters + notice.parameter_bytes, 0, offset - notice.parameter_bytes);
        memcpy(parameters + offset, packed ? packed + offset : values.each[i], size);
        places[notice.parameter_count++] = (struct parameter_place){(uint32_t)offset, (uint32_t)size};
        notice.parameter_bytes = (uint32_t)(offset + size);
    }
}

static uint32_t current_architecture(void)
{
    CUdevice device = 0;
    int major = 0, minor = 0;
    driver.cuCtxGetDevice(&device);
    driver.cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
    driver.cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
    return (uint32_t)(10 * major + minor);
}

static void announce(const struct driver_call *call, const char *symbol)
{
    notice.context = (uint64_t)call->context;
    notice.architecture = current_architecture();
    call_site_find(&notice.site);
    const struct iovec parts[] = {{&notice, sizeof notice},
                                  {places, notice.parameter_count * sizeof *places},
                                  {parameters, notice.parameter_bytes},
                                  {(char *)symbol, strlen(symbol)}};
    driver.cuCtxSynchronize();
    channel_stop_at((struct message){.kind = NOTICE_LAUNCHING}, parts, sizeof parts / sizeof *parts);
}

static void announce_launch(const struct driver_call *call)
{
    notice = (struct launch_notice){0};
    pack_parameters(call->variant == BY_CONFIGURATION ? read_configuration(call) : read_arguments(call));
    announce(call, call->symbol ? call->symbol : "");
}

void announce_whole_graph(const struct driver_call *call)
{
    notice = (struct launch_notice){.kind = LAUNCH_OF_GRAPH};
    announce(call, "");
}

void announce_launch_end(const struct driver_call *call)
{
    CUresult fault = driver.cuCtxSynchronize();
    enum launch_outcome outcome = call->result ? LAUNCH_REFUSED : LAUNCH_RAN;
    const char *name = "";
    driver.cuGetErrorName(fault ? fault : call->result, &name);
    channel_stop_at((struct message){.kind = NOTICE_LAUNCHED, .object = fault ? LAUNCH_FAULTED : outcome},
                    &(struct iovec){(char *)name, name ? strlen(name) : 0}, 1);
}

const struct handler launch_handlers[] = {
    {"cuLaunchKernel", announce_launch, announce_launch_end, BY_ARGUMENTS, LAUNCH},
    {"cuLaunchCooperativeKernel", announce_launch, announce_launch_end, BY_ARGUMENTS_COOPERATIVE, LAUNCH},
    {"cuLaunchKernelEx", announce_launch, announce_launch_end, BY_CONFIGURATION, LAUNCH},
    {0},
};
