/* A libcuda.so.1 that does no work. Code that goes round the stand-in ends up here: a runtime that was linked
 * statically, a closed library such as cuBLAS, or a user of the driver's own interface. Each call tells
 * fpcompare who made it, which can then say what to do. A caller that only looks for a GPU, as MPI does,
 * finds none. */
enum { CUDA_ERROR_NO_DEVICE = 100 };

#include <dlfcn.h>

/* The stand-in is loaded along with this library. */
void fpcompare_driver_called(const char *caller);

static int refuse(void *return_address)
{
    Dl_info caller;
    fpcompare_driver_called(dladdr(return_address, &caller) ? caller.dli_fname : "");
    return CUDA_ERROR_NO_DEVICE;
}

#define DRIVER_ENTRY(name) \
    __attribute__((visibility("default"))) int name(void); \
    int name(void) \
    { \
        return refuse(__builtin_return_address(0)); \
    }
#include "driver.def"
