/* The driver's calls for memory and for code, as notices. */
#include "injection/injection.h"

#include <dlfcn.h>
#include <elf.h>

static int captures;
/* Memory that the program has created and mapped by itself, and has had no access to yet. */
static struct {
    uint64_t handle, address, size;
} fresh;
static uint64_t asked_size; /* of the cuMemAlloc that is under way */

bool is_capturing(void)
{
    return captures > 0;
}

static void notify(enum notice_kind kind, uint64_t address, uint64_t source, uint64_t size)
{
    channel_send((struct message){.kind = kind, .address = address, .source = source, .size = size}, NULL, 0);
}

static void unseen(__attribute__((unused)) const struct driver_call *call)
{
    driver.cuCtxSynchronize();
    notify(NOTICE_UNSEEN, 0, 0, 0);
}

/* New device memory is zeroed, so that what was left in it cannot make two runs differ. */
static void announce_memory(const struct driver_call *call, uint64_t address, uint64_t size)
{
    struct call_site site;
    call_site_find(&site);
    bool is_new = call->variant == REGION_DEVICE || (address == fresh.address && size == fresh.size);
    fresh.size = address == fresh.address ? 0 : fresh.size;
    if (is_new && !is_capturing() && driver.cuCtxSynchronize() == CUDA_SUCCESS) {
        driver.cuMemsetD8(address, 0, size);
        driver.cuCtxSynchronize();
    }
    const struct iovec parts[] = {{(void *)&call->context, sizeof(CUcontext)}, {&site, sizeof site}};
    channel_stop_at((struct message){.kind = NOTICE_ALLOCATED,
                                     .object = (uint32_t)call->variant,
                                     .address = address,
                                     .size = size,
                                     .source = call->pointer_variable ? (uint64_t)call->pointer_variable
                                                                      : argument(call, 0)},
                    parts, 2);
}

static void allocated(const struct driver_call *call)
{
    announce_memory(call, returned(call, 0), argument(call, 1));
}

/* The driver puts arrays side by side, where an overrun would pass for an access to the next one. It reads
 * its arguments from CUPTI's struct, so it can be asked for a gap as well. */
static void widen(const struct driver_call *call)
{
    enum { GAP = 4096 };
    asked_size = argument(call, 1);
    if (asked_size > 0 && asked_size < SIZE_MAX - GAP)
        ((uint64_t *)call->arguments)[1] += GAP;
}

static void allocated_with_gap(const struct driver_call *call)
{
    announce_memory(call, returned(call, 0), asked_size);
}

static void allocated_rows(const struct driver_call *call)
{
    announce_memory(call, returned(call, 0), returned(call, 1) * argument(call, 3));
}

static void created(const struct driver_call *call)
{
    fresh.handle = returned(call, 0);
}

static void mapped(const struct driver_call *call)
{
    fresh.address = argument(call, 0);
    fresh.size = argument(call, 3) == fresh.handle ? argument(call, 1) : 0;
    fresh.handle = 0;
}

static void made_reachable(const struct driver_call *call)
{
    announce_memory(call, argument(call, 0), argument(call, 1));
}

static void opened_from_other_process(const struct driver_call *call)
{
    size_t size = 0;
    if (driver.cuMemGetAddressRange(NULL, &size, returned(call, 0)) == CUDA_SUCCESS)
        announce_memory(call, returned(call, 0), size);
}

static void freeing(const struct driver_call *call)
{
    notify(NOTICE_RELEASED, argument(call, 0), 0, 1);
}

static void unmapping(const struct driver_call *call)
{
    notify(NOTICE_RELEASED, argument(call, 0), 0, argument(call, 1));
}

static void announce_transfer(struct transfer_notice *transfer)
{
    call_site_find(&transfer->site);
    if (driver.cuCtxSynchronize() == CUDA_SUCCESS)
        channel_stop_at((struct message){.kind = NOTICE_TRANSFER},
                        &(struct iovec){transfer, sizeof *transfer}, 1);
}

/* The variant is the number of the arguments from the target to the source. */
static void copied(const struct driver_call *call)
{
    size_t step = (size_t)call->variant;
    uint64_t size = argument(call, 2 * step);
    announce_transfer(
        &(struct transfer_notice){argument(call, 0), size, argument(call, step), size, size, .rows = 1});
}

uint64_t linear_start(CUmemorytype type, const void *host, CUdeviceptr device, uint64_t offset)
{
    if (type == CU_MEMORYTYPE_ARRAY)
        return 0;
    return (type == CU_MEMORYTYPE_HOST ? (uint64_t)host : device) + offset;
}

#define SIDE_OF(copy, side, row) \
    linear_start((copy)->side##MemoryType, (copy)->side##Host, (copy)->side##Device, \
                 ((row) + (copy)->side##Y) * (copy)->side##Pitch + (copy)->side##XInBytes), \
        (copy)->side##Pitch

static void copied_rows(const struct driver_call *call)
{
    const CUDA_MEMCPY2D *copy = (const void *)argument(call, 0);
    announce_transfer(&(struct transfer_notice){SIDE_OF(copy, dst, 0), SIDE_OF(copy, src, 0),
                                                copy->WidthInBytes, .rows = copy->Height});
}

static void copied_box(const struct driver_call *call)
{
    const CUDA_MEMCPY3D *copy = (const void *)argument(call, 0);
    for (size_t z = 0; z < copy->Depth; z++)
        announce_transfer(&(struct transfer_notice){SIDE_OF(copy, dst, (copy->dstZ + z) * copy->dstHeight),
                                                    SIDE_OF(copy, src, (copy->srcZ + z) * copy->srcHeight),
                                                    copy->WidthInBytes, .rows = copy->Height});
}

/* The variant is the size of the value. */
static void announce_fill(const struct driver_call *call, uint64_t pitch, size_t value_index, uint64_t rows)
{
    uint64_t mask = (UINT64_C(1) << 8 * call->variant) - 1;
    uint64_t row_size = argument(call, value_index + 1) * (uint64_t)call->variant;
    announce_transfer(
        &(struct transfer_notice){.to = argument(call, 0),
                                  .to_pitch = pitch,
                                  .row_size = row_size,
                                  .rows = rows,
                                  .is_fill = true,
                                  .pattern = (argument(call, value_index) & mask) * (UINT64_MAX / mask)});
}

static void filled(const struct driver_call *call)
{
    announce_fill(call, 0, 1, 1);
}

static void filled_rows(const struct driver_call *call)
{
    announce_fill(call, argument(call, 1), 2, argument(call, 4));
}

/* Code comes with no size. It is a fat binary, an ELF file whose tables come last, or PTX. */
static size_t code_size(const char *code)
{
    if (strncmp(code, ELFMAG, SELFMAG) == 0) {
        const Elf64_Ehdr *elf = (const void *)code;
        size_t sections = elf->e_shoff + (size_t)elf->e_shnum * elf->e_shentsize;
        size_t segments = elf->e_phoff + (size_t)elf->e_phnum * elf->e_phentsize;
        return sections > segments ? sections : segments;
    }
    const struct fatbin_header *fatbin = (const void *)code;
    return fatbin->magic == FATBIN_MAGIC ? fatbin->header_size + fatbin->images_size : strlen(code);
}

/* The runtime passes a fat binary in a wrapper. After separate compilation, that lists the fat binaries of
 * all the files, and only those have PTX. */
static void send_code(struct message notice, const char *code, size_t size)
{
    enum { WRAPPER_MAGIC = 0x466243b1, LINKED_VERSION = 2 };
    const struct {
        uint32_t magic, version;
        const char *code, *const *files;
    } *wrapper = (const void *)code;
    const char *const *files = &code;
    size_t count = 1;
    if (size == 0 && wrapper->magic == WRAPPER_MAGIC) {
        files = wrapper->version == LINKED_VERSION ? wrapper->files : &wrapper->code;
        while (wrapper->version == LINKED_VERSION && files[count])
            count++;
    }
    Dl_info holder = {0};
    const char *path = dladdr(code, &holder) && holder.dli_fname ? holder.dli_fname : "";
    struct iovec parts[count + 1];
    parts[0] = (struct iovec){(char *)path, strlen(path) + 1};
    for (size_t i = 0; i < count; i++)
        parts[i + 1] = (struct iovec){(char *)files[i], size ? size : code_size(files[i])};
    channel_send(notice, parts, count + 1);
}

static void send_path(struct message notice, char *path)
{
    channel_send(notice, &(struct iovec){path, strlen(path) + 1}, 1);
}

/* The variant tells a library from a module. */
static struct message notice_of_load(const struct driver_call *call)
{
    return (struct message){
        .kind = NOTICE_LOADED, .object = (uint32_t)call->variant, .address = returned(call, 0)};
}

static void loaded(const struct driver_call *call)
{
    send_code(notice_of_load(call), (const char *)argument(call, 1), 0);
}

static void loaded_file(const struct driver_call *call)
{
    send_path(notice_of_load(call), (char *)argument(call, 1));
}

static void linking(const struct driver_call *call)
{
    send_code((struct message){.kind = NOTICE_LINK_INPUT, .address = argument(call, 0)},
              (const char *)argument(call, 2), argument(call, 3));
}

static void linking_file(const struct driver_call *call)
{
    send_path((struct message){.kind = NOTICE_LINK_INPUT, .address = argument(call, 0)},
              (char *)argument(call, 2));
}

static void linked(const struct driver_call *call)
{
    char *code = (char *)returned(call, 1);
    channel_send((struct message){.kind = NOTICE_LINKED, .address = argument(call, 0)},
                 &(struct iovec){code, code_size(code)}, 1);
}

static void dropping_linker(const struct driver_call *call)
{
    notify(NOTICE_LINKED, argument(call, 0), 0, 0);
}

static void derived(const struct driver_call *call)
{
    notify(NOTICE_DERIVED, returned(call, 0), argument(call, 1), 0);
}

static void unloading(const struct driver_call *call)
{
    notify(NOTICE_UNLOADED, argument(call, 0), 0, 0);
}

static void began_capture(__attribute__((unused)) const struct driver_call *call)
{
    captures++;
}

static void ending_capture(__attribute__((unused)) const struct driver_call *call)
{
    captures -= captures > 0;
    notify(NOTICE_UNSEEN, 0, 0, 0);
}

const struct handler call_handlers[] = {
    {"cuMemAlloc", widen, allocated_with_gap, REGION_DEVICE, ALWAYS},
    {"cuMemAllocPitch", NULL, allocated_rows, REGION_DEVICE, ALWAYS},
    {"cuMemAllocAsync", NULL, allocated, REGION_DEVICE, WORK},
    {"cuMemAllocFromPoolAsync", NULL, allocated, REGION_DEVICE, WORK},
    {"cuMemAllocManaged", NULL, allocated, REGION_MANAGED, ALWAYS},
    {"cuMemAllocHost", NULL, allocated, REGION_PINNED, ALWAYS},
    {"cuMemHostAlloc", NULL, allocated, REGION_PINNED, ALWAYS},
    {"cuMemHostRegister", NULL, made_reachable, REGION_PINNED, ALWAYS},
    {"cuMemCreate", NULL, created, 0, ALWAYS},
    {"cuMemMap", NULL, mapped, 0, ALWAYS},
    {"cuMemSetAccess", NULL, made_reachable, REGION_MAPPED, ALWAYS},
    {"cuIpcOpenMemHandle", NULL, opened_from_other_process, REGION_MAPPED, ALWAYS},
    {"cuMemFree*", freeing, NULL, 0, ALWAYS},
    {"cuMemHostUnregister", freeing, NULL, 0, ALWAYS},
    {"cuIpcCloseMemHandle", freeing, NULL, 0, ALWAYS},
    {"cuMemUnmap", unmapping, NULL, 0, ALWAYS},

    {"cuMemcpy", NULL, copied, 1, WORK},
    {"cuMemcpyAsync", NULL, copied, 1, WORK},
    {"cuMemcpyHtoD*", NULL, copied, 1, WORK},
    {"cuMemcpyDtoH*", NULL, copied, 1, WORK},
    {"cuMemcpyDtoD*", NULL, copied, 1, WORK},
    {"cuMemcpyPeer*", NULL, copied, 2, WORK},
    {"cuMemcpy2D*", NULL, copied_rows, 0, WORK},
    {"cuMemcpy3D", NULL, copied_box, 0, WORK},
    {"cuMemcpy3DAsync", NULL, copied_box, 0, WORK},
    {"cuMemsetD8*", NULL, filled, 1, WORK},
    {"cuMemsetD16*", NULL, filled, 2, WORK},
    {"cuMemsetD32*", NULL, filled, 4, WORK},
    {"cuMemsetD2D8*", NULL, filled_rows, 1, WORK},
    {"cuMemsetD2D16*", NULL, filled_rows, 2, WORK},
    {"cuMemsetD2D32*", NULL, filled_rows, 4, WORK},
    {"cuMemcpy*", NULL, unseen, 0, WORK},
    {"cuMemBatch*", NULL, unseen, 0, WORK},
    {"cuStreamWriteValue*", NULL, unseen, 0, WORK},
    {"cuStreamBatchMemOp", NULL, unseen, 0, WORK},

    {"cuModuleLoadData*", NULL, loaded, false, ALWAYS},
    {"cuModuleLoadFatBinary", NULL, loaded, false, ALWAYS},
    {"cuLibraryLoadData", NULL, loaded, true, ALWAYS},
    {"cuModuleLoad", NULL, loaded_file, false, ALWAYS},
    {"cuLibraryLoadFromFile", NULL, loaded_file, true, ALWAYS},
    {"cuLinkAddData", NULL, linking, 0, ALWAYS},
    {"cuLinkAddFile", NULL, linking_file, 0, ALWAYS},
    {"cuLinkComplete", NULL, linked, 0, ALWAYS},
    {"cuLinkDestroy", dropping_linker, NULL, 0, ALWAYS},
    {"cuModuleGetFunction", NULL, derived, 0, ALWAYS},
    {"cuLibraryGetKernel", NULL, derived, 0, ALWAYS},
    {"cuLibraryGetModule", NULL, derived, 0, ALWAYS},
    {"cuKernelGetFunction", NULL, derived, 0, ALWAYS},
    {"cuModuleUnload", unloading, NULL, 0, ALWAYS},
    {"cuLibraryUnload", unloading, NULL, 0, ALWAYS},

    {"cuStreamBeginCapture*", NULL, began_capture, 0, ALWAYS},
    {"cuStreamEndCapture", ending_capture, NULL, 0, ALWAYS},
    {0},
};
