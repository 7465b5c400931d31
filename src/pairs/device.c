#include "pairs/device.h"

#include "base/parallel.h"
#include "base/splitmix.h"
#include "number/pair/pair.h"

#include <string.h>

struct pair_device {
    struct device device;
    struct device *inner;
    const struct pair_code *code;
    struct interval_map constants; /* variables whose loads see no tails */
    uint64_t order;
    unsigned events; /* besides those of kernels */
};

static const struct device_methods methods;

static struct pair_device *pair_device_of(struct device *device)
{
    g_assert(device->methods == &methods);
    return (struct pair_device *)device;
}

bool is_pair_device(const struct device *device)
{
    return device->methods == &methods;
}

unsigned pair_device_words(const struct device *device)
{
    return is_pair_device(device) ? ((const struct pair_device *)device)->code->words : 0;
}

/* The tails of all groups of four bytes that a range touches. */
static struct area tails_of(const struct pair_device *self, uint64_t address, size_t size)
{
    uint64_t start = address / 4 * 4, end = (address + size + 3) / 4 * 4;
    return area_of_range(tails_address(start, self->code->words), self->code->words * (end - start));
}

/* Kernels find tails by their addresses, so the device may not place an allocation elsewhere. */
static bool allocate_in_place(struct device *inner, const struct allocation *allocation, GError **error)
{
    if (!inner->methods->allocate(inner, allocation, error))
        return false;
    return !inner->has_moved_allocation || fail(error, "the driver cannot map memory at the addresses that "
                                                       "--reference gpu needs; try --reference dd");
}

static bool allocate_tails(struct pair_device *self, const struct allocation *allocation, GError **error)
{
    if (allocation->address >> TAILED_SHIFT != TAILED_ZONE)
        return fail(error,
                    "%s lies at an address that the reference on the GPU does not support, as in a watched "
                    "program that may store pointers on the device; build it with 'fpcompare nvcc', or "
                    "choose a few --launches with --reference dd",
                    allocation->name);
    struct area area = tails_of(self, allocation->address, allocation->size);
    struct allocation tails = {.address = area.address,
                               .size = area.row_size,
                               .name = allocation->name,
                               .number = allocation->number,
                               .is_zeroed = true};
    return self->code->words == 0 || allocate_in_place(self->inner, &tails, error);
}

static bool allocate(struct device *device, const struct allocation *allocation, GError **error)
{
    struct pair_device *self = pair_device_of(device);
    return allocate_in_place(self->inner, allocation, error) && allocate_tails(self, allocation, error);
}

static bool load_moved(struct device *device, const struct pair_module *module,
                       const struct moved_variable *moved, GError **error)
{
    struct device *inner = pair_device_of(device)->inner;
    const struct ptx_variable *variable = moved->variable;
    struct allocation own = {.address = moved->address,
                             .size = variable->size,
                             .name = g_intern_string(variable->name),
                             .number = -1,
                             .is_zeroed = true};
    bool is_hidden = moved->address >= module->hidden_address;
    if (!is_hidden && !allocate(device, &own, error))
        return false;
    return !variable->initial || variable->initial->len == 0 ||
           inner->methods->write(inner, moved->address, variable->initial->data, variable->initial->len,
                                 error);
}

static bool load(struct device *device, const struct image *image, GError **error)
{
    struct pair_device *self = pair_device_of(device);
    const struct pair_module *module = self->code->modules->pdata[image->module->number];
    struct allocation hidden = {.address = module->hidden_address,
                                .size = module->hidden_size,
                                .name = "a variable",
                                .number = -1,
                                .is_zeroed = true};
    bool good = self->inner->methods->load(self->inner, module->image, error) &&
                (hidden.size == 0 || allocate(device, &hidden, error));
    for (guint i = 0; good && i < module->moved->len; i++)
        good = load_moved(device, module, &g_array_index(module->moved, struct moved_variable, i), error);
    for (guint i = 0; good && i < module->module.variables->len; i++) {
        const struct module_variable *kept =
            &g_array_index(module->module.variables, struct module_variable, i);
        interval_map_insert(&self->constants, (struct interval){kept->address, kept->size, NULL});
        good = allocate_tails(
            self,
            &(struct allocation){
                .address = kept->address, .size = kept->size, .name = kept->name, .number = -1},
            error);
    }
    return good;
}

static bool release(struct device *device, uint64_t address, GError **error)
{
    struct pair_device *self = pair_device_of(device);
    struct device *inner = self->inner;
    return inner->methods->release(inner, address, error) &&
           (self->code->words == 0 ||
            inner->methods->release(inner, tails_of(self, address, 0).address, error));
}

static bool clear_tails(struct pair_device *self, uint64_t address, size_t size, GError **error)
{
    struct area tails = tails_of(self, address, size);
    return tails.row_size == 0 ||
           self->inner->methods->fill(self->inner, tails.address, 0, tails.row_size, error);
}

static bool write_bytes(struct device *device, uint64_t address, const void *bytes, size_t size,
                        GError **error)
{
    struct pair_device *self = pair_device_of(device);
    return self->inner->methods->write(self->inner, address, bytes, size, error) &&
           clear_tails(self, address, size, error);
}

static const uint8_t *read_bytes(struct device *device, uint64_t address, size_t size, GError **error)
{
    struct device *inner = pair_device_of(device)->inner;
    return inner->methods->read(inner, address, size, error);
}

const uint8_t *pair_device_read_tails(struct device *device, uint64_t address, size_t size, GError **error)
{
    struct area tails = tails_of(pair_device_of(device), address, size);
    return read_bytes(device, tails.address, tails.row_size, error);
}

/* For a copy that leaves its tails behind. */
static bool note_dropped_tails(struct device *device, uint64_t from, size_t size, GError **error)
{
    struct pair_device *self = pair_device_of(device);
    const uint8_t *tails = pair_device_read_tails(device, from, size, error);
    for (size_t i = 0, count = tails_of(self, from, size).row_size; tails && i < count; i++)
        self->events |= tails[i] ? PAIR_TAIL_DROPPED : 0;
    return tails != NULL;
}

static bool copy(struct device *device, uint64_t to, uint64_t from, size_t size, GError **error)
{
    struct pair_device *self = pair_device_of(device);
    struct device *inner = self->inner;
    if (!inner->methods->copy(inner, to, from, size, error))
        return false;
    if (self->code->words == 0)
        return true;
    if ((to | from) % 4 || interval_holding(&self->constants, to))
        return note_dropped_tails(device, from, size, error) && clear_tails(self, to, size, error);
    struct area target = tails_of(self, to, size);
    return inner->methods->copy(inner, target.address, tails_of(self, from, size).address, target.row_size,
                                error);
}

static bool fill(struct device *device, uint64_t address, uint64_t pattern, size_t size, GError **error)
{
    struct pair_device *self = pair_device_of(device);
    return self->inner->methods->fill(self->inner, address, pattern, size, error) &&
           clear_tails(self, address, size, error);
}

static bool launch(struct device *device, const struct event *event, struct launch_options options,
                   GError **error)
{
    struct pair_device *self = pair_device_of(device);
    const struct pair_module *module = self->code->modules->pdata[event->launch.module];
    struct event widened = *event;
    widened.launch.shared_bytes = (unsigned)pair_shared_bytes(&module->kernels[event->launch.kernel],
                                                              event->launch.shared_bytes, self->code->words);
    struct device *inner = self->inner;
    uint64_t blocks = launch_block_count(&event->launch);
    /* A block that waits may count on the earlier ones having started. */
    if (!self->order || blocks < 2 || module->kernels[event->launch.kernel].program->has_polling)
        return inner->methods->launch(inner, &widened, options, error);
    uint64_t earlier = 1 + scramble(self->order) % (blocks - 1);
    return pair_device_choose_blocks(device, (struct block_window){0, earlier, false}, error) &&
           inner->methods->launch(inner, &widened, options, error) &&
           pair_device_choose_blocks(device, (struct block_window){0, earlier, true}, error) &&
           inner->methods->launch(inner, &widened, options, error) &&
           pair_device_choose_blocks(device, (struct block_window){0}, error);
}

static bool finish(struct device *device, GError **error)
{
    struct device *inner = pair_device_of(device)->inner;
    bool good = inner->methods->finish(inner, error);
    device->gpu_seconds = inner->gpu_seconds;
    return good;
}

static void free_pair_device(struct device *device)
{
    struct pair_device *self = pair_device_of(device);
    device_free(self->inner);
    interval_map_clear(&self->constants, NULL);
    g_free(self);
}

static const struct device_methods methods = {.load = load,
                                              .allocate = allocate,
                                              .release = release,
                                              .write = write_bytes,
                                              .read = read_bytes,
                                              .copy = copy,
                                              .fill = fill,
                                              .launch = launch,
                                              .finish = finish,
                                              .free = free_pair_device};

static bool set_switches(struct device *inner, const GPtrArray *switched, struct pair_choices choices,
                         GError **error)
{
    g_autofree uint8_t *switches = g_new(uint8_t, switched->len);
    for (guint i = 0; i < switched->len; i++)
        switches[i] = choices.is_switched_on(choices.context, switched->pdata[i]);
    return switched->len == 0 ||
           inner->methods->write(inner, PAIR_SWITCHES_ADDRESS, switches, switched->len, error);
}

struct device *pair_device_new(struct device *inner, const struct pair_code *code,
                               struct pair_choices choices, GError **error)
{
    struct pair_device *self = g_new(struct pair_device, 1);
    *self = (struct pair_device){.device = {.methods = &methods, .gpu_seconds = inner->gpu_seconds},
                                 .inner = inner,
                                 .code = code,
                                 .constants = interval_map_new(),
                                 .order = choices.order};
    struct allocation status = {.address = PAIR_STATUS_ADDRESS,
                                .size = sizeof(struct pair_status) + code->switched->len,
                                .name = "the reference's status",
                                .number = -1,
                                .is_zeroed = true};
    if (allocate_in_place(inner, &status, error) && set_switches(inner, code->switched, choices, error) &&
        inner->methods->write(inner, status.address + offsetof(struct pair_status, seed),
                              &choices.rounding_seed, sizeof choices.rounding_seed, error))
        return &self->device;
    free_pair_device(&self->device);
    return NULL;
}

/* A GPU queues a fill among its launches, where a write would wait for them. */
bool pair_device_choose_blocks(struct device *device, struct block_window window, GError **error)
{
    struct device *inner = pair_device_of(device)->inner;
    uint64_t address = PAIR_STATUS_ADDRESS + offsetof(struct pair_status, window);
    return inner->methods->fill(inner, address + offsetof(struct block_window, first), window.first,
                                sizeof window.first, error) &&
           inner->methods->fill(inner, address + offsetof(struct block_window, count), window.count,
                                sizeof window.count, error) &&
           inner->methods->fill(inner, address + offsetof(struct block_window, runs_inside),
                                window.runs_inside, sizeof window.runs_inside, error);
}

uint64_t pair_device_find_variable(struct device *device, unsigned module, const char *name)
{
    const GArray *moved =
        ((const struct pair_module *)pair_device_of(device)->code->modules->pdata[module])->moved;
    for (guint i = 0; i < moved->len; i++)
        if (g_str_equal(g_array_index(moved, struct moved_variable, i).variable->name, name))
            return g_array_index(moved, struct moved_variable, i).address;
    return 0;
}

bool pair_device_events(struct device *device, unsigned *events, GError **error)
{
    enum { SETS = sizeof((struct pair_status *)NULL)->has_happened };
    const uint8_t *has_happened =
        read_bytes(device, PAIR_STATUS_ADDRESS + offsetof(struct pair_status, has_happened), SETS, error);
    *events = pair_device_of(device)->events;
    for (unsigned set = 1; has_happened && set < SETS; set++)
        *events |= has_happened[set] ? set : 0;
    return has_happened != NULL;
}

double pair_residual_at(const uint8_t *tails, unsigned words, size_t offset, size_t size)
{
    double residual = 0;
    if (words * size >= sizeof residual)
        memcpy(&residual, tails + words * (offset + size) - sizeof residual, sizeof residual);
    return residual;
}

/* Rounds head + residual to the type, stores that, and returns the rest in ULPs of the whole. */
FOLDED double settle(struct scalar_type type, void *value, double residual)
{
    uint64_t bits = 0;
    memcpy(&bits, value, type.bits / 8);
    double head = format_value(type, bits);
    if (residual == 0 || !is_finite(head))
        return 0;
    struct pair parts = narrowed(type, exact_sum(head, residual));
    bits = type.bits == 64 ? f64_bits(parts.hi) : f32_bits((float)parts.hi);
    memcpy(value, &bits, type.bits / 8);
    /* Just below a power of two, the ULP is that of the smaller values. */
    int64_t field =
        format_exponent_field(type, bits - ((parts.hi != 0) & ((parts.hi < 0) != (parts.lo < 0))));
    double binade = f64_value((uint64_t)(MAX(field, 1) - format_bias(type) + format_bias(TYPE_F64)) << 52);
    return parts.lo / (binade / (double)format_smallest_normal(type));
}

bool pair_device_settle(struct device *device, const struct view *view, size_t first, size_t count,
                        void *values, double *residuals, GError **error)
{
    enum { MOST_TASKS = 64 };
    size_t size = element_size(view->type);
    unsigned words = pair_device_words(device);
    uint64_t start = view_offset(view, first), extent = view_offset(view, first + count - 1) + size - start;
    if (words * size < sizeof(double)) {
        if (residuals)
            memset(residuals, 0, count * sizeof *residuals);
        return true;
    }
    const uint8_t *tails = pair_device_read_tails(device, view->address + start, extent, error);
    if (!tails)
        return false;
    bool is_dense = extent == count * size;
#pragma omp taskloop num_tasks(count / PIECE_LENGTH < MOST_TASKS ? count / PIECE_LENGTH + 1 \
                                                                 : MOST_TASKS) if (count > PIECE_LENGTH)
    for (size_t i = 0; i < count; i++) {
        double residual =
            pair_residual_at(tails, words, is_dense ? i * size : view_offset(view, first + i) - start, size);
        void *value = (char *)values + i * size;
        double rest = size == 8 ? settle(TYPE_F64, value, residual) : settle(TYPE_F32, value, residual);
        if (residuals)
            residuals[i] = rest;
    }
    return true;
}
