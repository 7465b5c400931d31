/* Code that nvcc generates registers each fat binary, and the host's stand-ins for its kernels and variables,
 * before main. Nothing is sent until one of them is used, so a program may still fork. */
#include "registry.h"

#include "allocations.h"
#include "device.h"

#include <dlfcn.h>
#include <fatbinary_section.h>
#include <link.h>
#include <search.h>
#include <unistd.h>

struct symbol {
    const void *host; /* the host's function or variable; for a managed variable, the pointer to it */
    struct module *module;
    const char *name;
    size_t size;
    bool is_kernel, is_managed;
    struct kernel *kernel; /* once it is known to fpcompare */
    char *address;         /* likewise, of a variable */
    struct symbol *next;   /* in the module */
};

struct module {
    const __fatBinC_Wrapper_t *wrapper;
    struct symbol *symbols;
    bool is_loaded;
    struct module *next_loaded;
    uint32_t number;
};

static struct module *loaded_modules;
static void *symbols_by_host; /* a tsearch tree */

static int compare_symbols(const void *a, const void *b)
{
    uintptr_t first = (uintptr_t)((const struct symbol *)a)->host,
              second = (uintptr_t)((const struct symbol *)b)->host;
    return (first > second) - (first < second);
}

static struct symbol *find_symbol(const void *host)
{
    struct symbol **found = tfind(&(struct symbol){.host = host}, &symbols_by_host, compare_symbols);
    return found ? *found : NULL;
}

/* A template's host function may be registered by several files. The first one serves. */
static void add_symbol(void **handle, struct symbol symbol)
{
    struct module *module = (struct module *)handle;
    symbol.module = module;
    symbol.next = module->symbols;
    entry_lock();
    module->symbols = duplicated(&symbol, sizeof symbol);
    tsearch(module->symbols, &symbols_by_host, compare_symbols);
    entry_unlock();
}

static void append(char **bytes, size_t *size, const void *more, size_t more_size)
{
    *bytes = resized(*bytes, *size + more_size);
    memcpy(*bytes + *size, more, more_size);
    *size += more_size;
}

static void append_fatbin(char **bytes, size_t *size, const struct fatbin_header *fatbin)
{
    append(bytes, size, fatbin, fatbin->header_size + fatbin->images_size);
}

/* The file that holds this address. */
static char *path_of(const void *address)
{
    Dl_info info;
    struct link_map *object = NULL;
    dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP);
    return realpath(object && *object->l_name ? object->l_name : "/proc/self/exe", NULL);
}

static void place_variable(struct symbol *symbol)
{
    struct message request = {.kind = REQUEST_VARIABLE, .object = symbol->module->number};
    symbol->address = (char *)(uintptr_t)connection_ask(request, symbol->name, strlen(symbol->name)).value;
    if (!symbol->address)
        return;
    allocation_add_variable(symbol->address, symbol->size, symbol->is_managed);
    if (symbol->is_managed)
        *(void **)symbol->host = symbol->address;
}

/* After separate compilation the wrapper lists the fat binaries that were linked. */
static uint32_t load(struct module *module)
{
    if (module->is_loaded)
        return module->number;
    char *bytes = path_of(module->wrapper);
    if (!bytes)
        bytes = zeroed(1);
    size_t size = strlen(bytes) + 1;
    for (const struct symbol *symbol = module->symbols; symbol; symbol = symbol->next)
        if (!symbol->is_kernel)
            append(&bytes, &size, symbol->name, strlen(symbol->name) + 1);
    append(&bytes, &size, "", 1);
    if (module->wrapper->version == FATBINC_LINK_VERSION)
        for (const void *const *part = module->wrapper->filename_or_fatbins; *part; part++)
            append_fatbin(&bytes, &size, *part);
    else
        append_fatbin(&bytes, &size, (const void *)module->wrapper->data);
    struct message request = {.kind = REQUEST_MODULE, .site = site_current()};
    module->number = (uint32_t)connection_ask(request, bytes, size).value;
    module->is_loaded = true;
    module->next_loaded = loaded_modules;
    loaded_modules = module;
    free(bytes);
    /* A kernel may hand the address of any variable to the host, which can then copy from it. */
    for (struct symbol *symbol = module->symbols; symbol; symbol = symbol->next)
        if (!symbol->is_kernel)
            place_variable(symbol);
    return module->number;
}

/* The host keeps the addresses of managed variables, so a module that has any stays as it is. */
void registry_reset(void)
{
    for (struct module *module = loaded_modules; module; module = module->next_loaded) {
        bool has_variables = false, has_managed = false;
        for (const struct symbol *symbol = module->symbols; symbol; symbol = symbol->next) {
            has_variables |= !symbol->is_kernel;
            has_managed |= symbol->is_managed;
        }
        module->is_loaded = !has_variables || has_managed;
        for (struct symbol *symbol = module->symbols; symbol && !module->is_loaded; symbol = symbol->next)
            symbol->kernel = NULL;
    }
    loaded_modules = NULL;
}

struct kernel *registry_kernel(const void *handle)
{
    struct symbol *symbol = find_symbol(handle);
    if (!symbol || !symbol->is_kernel)
        return NULL;
    if (symbol->kernel)
        return symbol->kernel;
    struct message request = {.kind = REQUEST_KERNEL, .object = load(symbol->module)};
    uint32_t number = (uint32_t)connection_ask(request, symbol->name, strlen(symbol->name)).value;
    if (number == NO_KERNEL)
        return NULL;
    struct kernel *kernel = zeroed(sizeof *kernel);
    kernel->host_function = handle;
    kernel->name = symbol->name;
    kernel->number = number;
    connection_receive(&kernel->facts, sizeof kernel->facts);
    kernel->parameters = zeroed(kernel->facts.parameter_count * sizeof *kernel->parameters);
    connection_receive(kernel->parameters, kernel->facts.parameter_count * sizeof *kernel->parameters);
    kernel->most_dynamic_shared = DEFAULT_SHARED_BYTES - (int)kernel->facts.shared_bytes;
    return symbol->kernel = kernel;
}

cudaError_t registry_variable(const void *host, char **address, size_t *size)
{
    /* In host code a managed variable's name stands for the variable itself. */
    const struct runtime_allocation *managed = allocation_holding(host);
    if (managed && managed->kind == MEMORY_VARIABLE && managed->host == host) {
        *address = managed->address;
        *size = managed->size;
        return cudaSuccess;
    }
    struct symbol *symbol = find_symbol(host);
    TRY(require(symbol && !symbol->is_kernel, cudaErrorInvalidSymbol));
    load(symbol->module);
    *address = symbol->address;
    *size = symbol->size;
    return require(symbol->address, cudaErrorInvalidSymbol);
}

cudaError_t cudaGetSymbolAddress(void **address, const void *symbol)
{
    TRY(require_value(address));
    return registry_variable(symbol, (char **)address, &(size_t){0});
}

cudaError_t cudaGetSymbolSize(size_t *size, const void *symbol)
{
    TRY(require_value(size));
    return registry_variable(symbol, &(char *){NULL}, size);
}

/* The rest is what crt/host_runtime.h declares for nvcc's generated code. */

EXPORTED void **__cudaRegisterFatBinary(void *wrapper)
{
    return duplicated(&(struct module){.wrapper = wrapper}, sizeof(struct module));
}

EXPORTED void __cudaRegisterFatBinaryEnd(void **handle)
{
}

/* Graphs may still hold the kernels, which therefore stay. */
EXPORTED void __cudaUnregisterFatBinary(void **handle)
{
    entry_lock();
    for (const struct symbol *symbol = ((struct module *)handle)->symbols; symbol; symbol = symbol->next)
        if (find_symbol(symbol->host) == symbol)
            tdelete(symbol, &symbols_by_host, compare_symbols);
    entry_unlock();
}

EXPORTED void __cudaRegisterFunction(void **handle, const char *host, char *device, const char *name,
                                     int thread_limit, uint3 *thread, uint3 *block, dim3 *block_size,
                                     dim3 *grid_size, int *warp_size)
{
    add_symbol(handle, (struct symbol){.host = host, .name = name, .is_kernel = true});
}

EXPORTED void __cudaRegisterVar(void **handle, char *host, char *device, const char *name, int is_extern,
                                size_t size, int is_constant, int is_global)
{
    add_symbol(handle, (struct symbol){.host = host, .name = name, .size = size});
}

EXPORTED void __cudaRegisterManagedVar(void **handle, void **pointer, char *device, const char *name,
                                       int is_extern, size_t size, int is_constant, int is_global)
{
    add_symbol(handle, (struct symbol){.host = pointer, .name = name, .size = size, .is_managed = true});
}

/* Host code calls this before it first touches a managed variable. */
EXPORTED char __cudaInitModule(void **handle)
{
    entry_lock();
    bool is_open = connection_open() == cudaSuccess;
    if (is_open)
        load((struct module *)handle);
    entry_unlock();
    return (char)is_open;
}

/* A kernel's handle is its host function. */
EXPORTED cudaError_t __cudaGetKernel(cudaKernel_t *kernel, const void *host)
{
    *kernel = (cudaKernel_t)host;
    return cudaSuccess;
}
