/* The exported functions, one for each that CUDA's headers declare. See generate.py. */
#include "runtime.h"

#include <pthread.h>
#include <stdio.h>

enum { ENTRY_PER_THREAD = 1, ENTRY_SURVIVES_FAULTS = 2, ENTRY_DROPS_RESULT = 4 };

/* It is recursive, because a host function in a stream may call CUDA, although it should not. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static unsigned current_flags;
static uint32_t current_kernel;

void entry_lock(void)
{
    pthread_mutex_lock(&lock);
}

bool entry_try_lock(void)
{
    return pthread_mutex_trylock(&lock) == 0;
}

void entry_unlock(void)
{
    pthread_mutex_unlock(&lock);
}

/* The thread that held the lock does not exist in the child. */
static void renew_lock(void)
{
    lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
    pthread_atfork(NULL, NULL, renew_lock);
}

bool entry_is_per_thread(void)
{
    return current_flags & ENTRY_PER_THREAD;
}

void entry_drops_result(void)
{
    current_flags |= ENTRY_DROPS_RESULT;
}

void entry_concerns_kernel(uint32_t kernel)
{
    current_kernel = kernel;
}

static cudaError_t enter(const char *name, bool exists, unsigned flags)
{
    entry_lock();
    current_flags = flags;
    current_kernel = NO_KERNEL;
    site_set(NO_SITE);
    TRY(connection_open());
    if (!exists)
        connection_lack(name);
    return flags & ENTRY_SURVIVES_FAULTS ? cudaSuccess : connection_fault();
}

static void report_failure(const char *name, cudaError_t error)
{
    char text[256];
    int length = snprintf(text, sizeof text, "%s%c%s", name, '\0', cudaGetErrorName(error));
    struct message request = {.kind = REQUEST_FAILED, .site = site_current(), .object = current_kernel};
    connection_send(request, text, (size_t)length);
}

/* A launch with <<< >>> drops its result, so only a later look at the last error shows that it failed. */
static cudaError_t leave(const char *name, cudaError_t error)
{
    if (error != cudaSuccess && error != cudaErrorNotReady) {
        bool is_new = connection_open() == cudaSuccess && error != connection_fault();
        if (is_new)
            report_failure(name, error);
        bool is_launch = is_new && current_kernel != NO_KERNEL,
             is_dropped = current_flags & ENTRY_DROPS_RESULT;
        if (is_launch && !is_dropped)
            connection_send((struct message){.kind = REQUEST_NOTICED}, NULL, 0);
        error_keep(error, is_launch && is_dropped);
    }
    entry_unlock();
    return error;
}

/* The stand-in's own function is a weak symbol, whose address is null if there is none. The names are pasted
 * or quoted at once, since own_names.h has made macros of them. */
#define ENTRY(name, symbol, flags, parameters, arguments) \
    extern cudaError_t own_##name parameters __attribute__((weak, visibility("hidden"))); \
    EXPORTED cudaError_t export_##symbol parameters __asm__(#symbol); \
    cudaError_t export_##symbol parameters \
    { \
        cudaError_t refusal = enter(#name, own_##name != NULL, flags); \
        return leave(#name, refusal != cudaSuccess ? refusal : own_##name arguments); \
    }
#include "entries.def"

/* See driver.c. */
EXPORTED void fpcompare_driver_called(const char *caller);

void fpcompare_driver_called(const char *caller)
{
    entry_lock();
    if (connection_open() == cudaSuccess)
        connection_ask((struct message){.kind = REQUEST_DRIVER}, caller, strlen(caller));
    entry_unlock();
}
