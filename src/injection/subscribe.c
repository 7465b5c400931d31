/* CUPTI, NVIDIA's interface for tools, calls us as each call of the driver begins and ends. The little of it
 * that we use is declared here, so that building needs none of its files. */
#include "injection/injection.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

enum { DOMAIN_DRIVER = 1, DOMAIN_RUNTIME = 2, DOMAIN_RESOURCE = 3 };
enum { CONTEXT_DESTROY_STARTING = 2 };
enum { MOST_CALL_IDS = 1 << 12 };

/* The start of CUpti_CallbackData. */
struct cupti_call {
    int is_exit;
    const char *name;
    const void *arguments;
    const CUresult *result;
    const char *symbol;
    CUcontext context;
};

typedef void cupti_callback(void *context, int domain, uint32_t id, const void *data);

struct driver driver;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static _Thread_local unsigned depth; /* of the calls that matter; only the outermost is reported */
static _Thread_local bool is_in_handler;
static _Thread_local void *pointer_variable;

static const struct handler *first_match(const struct handler *handlers, const char *name)
{
    size_t length = strcspn(name, "_");
    for (; handlers->name; handlers++) {
        size_t fixed = strcspn(handlers->name, "*");
        if (strncmp(handlers->name, name, fixed) == 0 && (handlers->name[fixed] || fixed == length))
            break;
    }
    return handlers;
}

static const struct handler *handler_named(const char *name)
{
    const struct handler *handler = first_match(launch_handlers, name);
    if (!handler->name)
        handler = first_match(graph_handlers, name);
    return handler->name ? handler : first_match(call_handlers, name);
}

static const struct handler *handler_of(uint32_t id, const char *name)
{
    static const struct handler *_Atomic known[MOST_CALL_IDS];
    if (id >= MOST_CALL_IDS)
        return handler_named(name);
    if (!known[id])
        known[id] = handler_named(name);
    return known[id];
}

static void handle(const struct handler *handler, struct driver_call call, bool has_ended)
{
    void (*action)(const struct driver_call *) = has_ended ? handler->after : handler->before;
    bool is_captured = handler->role != ALWAYS && is_capturing();
    call.variant = handler->variant;
    if (action && !is_captured && (call.result == CUDA_SUCCESS || handler->role == LAUNCH))
        action(&call);
}

void handle_own_call(const char *name, struct driver_call call, bool has_ended)
{
    handle(handler_named(name), call, has_ended);
}

static void on_driver_call(uint32_t id, const struct cupti_call *given)
{
    const struct handler *handler = handler_of(id, given->name);
    if (!handler->name || (given->is_exit && depth == 0))
        return;
    if (!given->is_exit && depth++ == 0)
        pthread_mutex_lock(&lock);
    if (depth == 1) {
        struct driver_call call = {given->arguments, given->context, given->symbol, pointer_variable,
                                   .result = given->is_exit ? *given->result : CUDA_SUCCESS};
        is_in_handler = true;
        handle(handler, call, given->is_exit);
        is_in_handler = false;
    }
    if (given->is_exit && --depth == 0)
        pthread_mutex_unlock(&lock);
}

static void on_context_end(CUcontext context)
{
    pthread_mutex_lock(&lock);
    inspect_forget_context(context);
    channel_send((struct message){.kind = NOTICE_UNLOADED, .address = (uint64_t)context}, NULL, 0);
    pthread_mutex_unlock(&lock);
}

static void on_callback(__attribute__((unused)) void *context, int domain, uint32_t id, const void *data)
{
    const struct cupti_call *call = data;
    if (is_in_handler)
        return;
    if (domain == DOMAIN_DRIVER)
        on_driver_call(id, call);
    else if (domain == DOMAIN_RESOURCE && id == CONTEXT_DESTROY_STARTING)
        on_context_end(*(const CUcontext *)data);
    else if (domain == DOMAIN_RUNTIME && strncmp(call->name, "cudaMalloc", strlen("cudaMalloc")) == 0)
        pointer_variable = call->is_exit ? NULL : *(void *const *)call->arguments;
}

static void *open_cupti_in(const char *folder, size_t length, int mode)
{
    static const char *const names[] = {"libcupti.so.13", "libcupti.so.12", "libcupti.so"};
    void *library = NULL;
    for (size_t i = 0; !library && i < sizeof names / sizeof *names; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%.*s%s%s", (int)length, folder, length ? "/" : "", names[i]);
        library = dlopen(path, RTLD_NOW | mode);
    }
    return library;
}

/* A process can use one copy only, so the program's own comes first. */
static void *open_cupti(void)
{
    void *library = open_cupti_in("", 0, RTLD_NOLOAD);
    for (const char *at = getenv(CUPTI_FOLDERS_VARIABLE); !library && at && *at; at += *at == ':') {
        library = open_cupti_in(at, strcspn(at, ":"), 0);
        at += strcspn(at, ":");
    }
    return library ? library : open_cupti_in("", 0, 0);
}

#define QUOTED(name) #name

static void find_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
#define FIND(name) *(void **)&driver.name = dlsym(library, QUOTED(name));
    DRIVER_FUNCTIONS(FIND)
    *(void **)&driver.function_parameter = dlsym(library, "cuFuncGetParamInfo");
    *(void **)&driver.kernel_parameter = dlsym(library, "cuKernelGetParamInfo");
    *(void **)&driver.function_name = dlsym(library, "cuFuncGetName");
    *(void **)&driver.kernel_name = dlsym(library, "cuKernelGetName");
    *(void **)&driver.dependencies = dlsym(library, "cuGraphNodeGetDependencies_v2");
    *(void **)&driver.kernel_library = dlsym(library, "cuKernelGetLibrary");
    if (!driver.function_parameter || !driver.kernel_parameter)
        channel_fail(
            "watching a program needs driver 550 (CUDA 12.4) or newer; update it, or build the program "
            "with 'fpcompare nvcc' and use --no-watch");
}

__attribute__((visibility("default"))) int InitializeInjection(void);

int InitializeInjection(void)
{
    static atomic_flag has_begun = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&has_begun) || !channel_open())
        return 1;
    find_driver();
    void *cupti = open_cupti(), *subscriber = NULL;
    if (!cupti)
        channel_fail(
            "watching a program needs NVIDIA's libcupti, which was not found; install it (pip install "
            "nvidia-cuda-cupti) and name its folder in " CUPTI_FOLDERS_VARIABLE);
    int (*subscribe)(void **subscriber, cupti_callback *callback, void *context);
    int (*enable)(uint32_t is_on, void *subscriber, int domain);
    *(void **)&subscribe = dlsym(cupti, "cuptiSubscribe");
    *(void **)&enable = dlsym(cupti, "cuptiEnableDomain");
    if (!subscribe || !enable || subscribe(&subscriber, on_callback, NULL) ||
        enable(1, subscriber, DOMAIN_DRIVER) || enable(1, subscriber, DOMAIN_RUNTIME) ||
        enable(1, subscriber, DOMAIN_RESOURCE))
        channel_fail(
            "CUPTI refuses to watch the program; run it without a profiler or sanitizer, and name the "
            "folder of a libcupti that is as new as the driver in " CUPTI_FOLDERS_VARIABLE);
    return 1;
}
