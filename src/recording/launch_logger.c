/* A watched program's memory is hashed on its GPU. Under our own runtime it is hashed here, and only where an
 * event or a launch may have changed it. */
#include "recording/launch_logger.h"

#include "program/lower.h"
#include "trace/query.h"

enum { MOST_LAUNCHES = 1 << 21, MOST_VALUES = 1 << 15 };
/* Memory that is fetched from a GPU only to be hashed. */
static const uint64_t MOST_FETCHED_BYTES = UINT64_C(1) << 33;

struct hashed_memory {
    struct logged_array array;
    bool is_stale;
};

struct launch_logger {
    struct launch_log *log;
    const struct session *session;
    const struct watch *watch;
    struct interval_map memory; /* struct hashed_memory */
    GHashTable *text_numbers;
    uint64_t array_count, value_budget, fetched_bytes;
    bool has_stopped;
};

struct launch_logger *launch_logger_new(struct launch_log *log, const struct session *session,
                                        const struct watch *watch, uint64_t value_budget)
{
    struct launch_logger logger = {
        log, session, watch, interval_map_new(), g_hash_table_new(NULL, NULL), .value_budget = value_budget};
    return g_memdup2(&logger, sizeof logger);
}

void launch_logger_free(struct launch_logger *logger)
{
    if (!logger)
        return;
    interval_map_clear(&logger->memory, g_free);
    g_hash_table_unref(logger->text_numbers);
    g_free(logger);
}

static uint64_t text_number(struct launch_logger *logger, const char *interned)
{
    if (interned && !g_hash_table_contains(logger->text_numbers, interned)) {
        g_hash_table_insert(logger->text_numbers, (void *)interned,
                            GUINT_TO_POINTER(logger->log->texts->len));
        g_ptr_array_add(logger->log->texts, (void *)interned);
    }
    return GPOINTER_TO_UINT(g_hash_table_lookup(logger->text_numbers, interned));
}

static void add_memory(struct launch_logger *logger, struct allocation allocation)
{
    const struct element_layout *layout = allocation.layout;
    bool is_of_numbers = layout && layout->member_count == 1 && layout->size > 1 &&
                         layout->size == layout->members->count * element_size(layout->members->type);
    struct hashed_memory memory = {{.name = text_number(logger, allocation.name),
                                    .size = allocation.size,
                                    .number = logger->array_count++,
                                    .type = is_of_numbers ? layout->members->type : ELEMENT_TYPE_COUNT},
                                   .is_stale = true};
    const struct interval *old = interval_starting_at(&logger->memory, allocation.address);
    g_free(old ? old->value : NULL);
    interval_map_insert(&logger->memory, (struct interval){allocation.address, allocation.size,
                                                           g_memdup2(&memory, sizeof memory)});
}

static void make_stale(struct launch_logger *logger, uint64_t address)
{
    const struct interval *found = interval_holding(&logger->memory, address);
    if (found)
        ((struct hashed_memory *)found->value)->is_stale = true;
}

void launch_logger_note(struct launch_logger *logger, const struct event *event)
{
    switch (event->kind) {
    case EVENT_MODULE: {
        const GArray *variables = trace_module(logger->session->trace, event->module)->variables;
        for (guint i = 0; i < variables->len; i++)
            add_memory(logger, allocation_of_variable(&g_array_index(variables, struct module_variable, i)));
        break;
    }
    case EVENT_ALLOCATE: add_memory(logger, event->allocation); break;
    case EVENT_FREE:
        g_free(interval_starting_at(&logger->memory, event->freed)->value);
        interval_map_remove(&logger->memory, event->freed);
        break;
    case EVENT_WRITE: make_stale(logger, event->area.address); break;
    case EVENT_COPY: make_stale(logger, event->copy.to.address); break;
    case EVENT_FILL: make_stale(logger, event->fill.area.address); break;
    default: break;
    }
}

static const uint8_t *read_memory(const struct launch_logger *logger, uint64_t address, uint64_t size,
                                  GError **error)
{
    struct device *device = logger->session->leader->device;
    return device->methods->read(device, address, size, error);
}

/* Brings each array's `after` up to date. A GPU that has stopped a kernel cannot be read, and the program
 * gets that error by its own calls, so the log just ends. */
static void hash_memory(struct launch_logger *logger)
{
    FOR_EACH_INTERVAL(interval, &logger->memory)
    {
        struct hashed_memory *memory = interval->value;
        if (logger->watch) {
            memory->array.after = watch_memory_at(logger->watch, interval->start).digest;
        } else if (memory->is_stale && !logger->has_stopped) {
            const uint8_t *bytes = read_memory(logger, interval->start, interval->size, NULL);
            logger->has_stopped = !bytes;
            if (bytes)
                memory->array.after = digest_of_memory(bytes, interval->size, interval->start);
            logger->fetched_bytes += logger->session->leader->gpu ? interval->size : 0;
            memory->is_stale = false;
        }
    }
}

void launch_logger_begin(struct launch_logger *logger)
{
    logger->has_stopped |=
        logger->log->launches.len >= MOST_LAUNCHES || logger->fetched_bytes > MOST_FETCHED_BYTES;
    if (logger->has_stopped)
        return;
    hash_memory(logger);
    FOR_EACH_INTERVAL(interval, &logger->memory)
    {
        struct logged_array *array = interval->value;
        array->before = array->after;
        array->given_at = NOT_GIVEN;
    }
}

static void make_written_stale(struct launch_logger *logger)
{
    const struct machine *machine = logger->session->leader->device->machine;
    if (!machine) {
        FOR_EACH_INTERVAL(interval, &logger->memory)
        make_stale(logger, interval->start);
        return;
    }
    g_autoptr(GArray) visits = machine_visits(machine);
    for (guint i = 0; i < visits->len; i++)
        if (g_array_index(visits, struct machine_visit, i).is_written)
            make_stale(logger, g_array_index(visits, struct machine_visit, i).address);
}

static GArray *parameter_places(const struct launch_logger *logger, const struct launch *launch)
{
    if (logger->watch)
        return g_array_copy((GArray *)watch_parameter_places(logger->watch));
    const struct build *build =
        g_array_index(logger->session->modules, struct loaded_module, launch->module).build;
    const GPtrArray *parameters =
        ptx_find_function(build->module, build->kernels->pdata[launch->kernel])->parameters;
    GArray *places = g_array_new(FALSE, FALSE, sizeof(struct parameter_place));
    for (uint32_t i = 0, end = 0; i < parameters->len; i++) {
        const struct ptx_variable *parameter = parameters->pdata[i];
        struct parameter_place place = {place_parameter(parameter, &end), (uint32_t)parameter->size};
        g_array_append_val(places, place);
    }
    return places;
}

/* Of the host or of a device. As a count it would be absurd, and as a double subnormal. */
static bool looks_like_address(uint64_t word)
{
    return word >> 40 != 0 && word >> 47 == 0;
}

/* Marks the arrays that the parameters point into, and hashes the rest of them. The padding of a struct holds
 * whatever was on the host's stack, so structs are hashed apart from numbers. One with no members is a single
 * byte, which cannot be told from a bool. */
static void hash_parameters(struct launch_logger *logger, const struct event *launch,
                            struct logged_launch *logged)
{
    g_autoptr(GArray) places = parameter_places(logger, &launch->launch);
    size_t size = 0;
    const uint8_t *bytes = g_bytes_get_data(launch->bytes, &size);
    for (guint i = 0; i < places->len; i++) {
        struct parameter_place place = g_array_index(places, struct parameter_place, i);
        bool is_number = place.size > 1 && place.size <= sizeof(uint64_t);
        size_t end = MIN((size_t)place.offset + place.size, size);
        for (size_t at = place.offset; at < end; at += sizeof(uint64_t)) {
            uint64_t word = 0;
            memcpy(&word, bytes + at, MIN(sizeof word, end - at));
            const struct interval *target = interval_holding(&logger->memory, word);
            if (target) {
                struct logged_array *array = target->value;
                array->given_at = MIN(array->given_at, at);
            } else if (!looks_like_address(word)) {
                *(is_number ? &logged->numbers : &logged->structs) += digest_of_word(word, at);
            }
        }
    }
}

static bool keep_values(struct launch_logger *logger, uint64_t address, struct logged_array *array,
                        GError **error)
{
    uint64_t size = MIN(MAX(array->after.used_words, 1) * sizeof(uint64_t), array->size);
    if (size > logger->value_budget || logger->log->values->len > MOST_VALUES)
        return true;
    const uint8_t *bytes = read_memory(logger, address, size, error);
    if (!bytes)
        return false;
    logger->value_budget -= size;
    array->values = logger->log->values->len;
    g_ptr_array_add(logger->log->values, spool_bytes(bytes, size));
    return true;
}

bool launch_logger_end(struct launch_logger *logger, const struct event *launch, const char *kernel,
                       bool keeps_values, GError **error)
{
    if (logger->has_stopped)
        return true;
    make_written_stale(logger);
    hash_memory(logger);
    if (logger->has_stopped)
        return true;
    struct logged_launch logged = {.kernel = text_number(logger, kernel),
                                   .file = text_number(logger, launch->origin.file),
                                   .line = (uint64_t)launch->origin.line};
    hash_parameters(logger, launch, &logged);
    FOR_EACH_INTERVAL(interval, &logger->memory)
    {
        struct logged_array array = *(struct logged_array *)interval->value;
        logged.memory.sum += array.before.sum;
        logged.memory.sum_without_addresses += array.before.sum_without_addresses;
        array.is_written = array.after.sum != array.before.sum;
        if (array.is_written && keeps_values && !keep_values(logger, interval->start, &array, error))
            return false;
        if (array.is_written || array.given_at != NOT_GIVEN)
            spooled_array_append(&logger->log->arrays, &array, 1, sizeof array);
    }
    logged.arrays_end = logger->log->arrays.len;
    spooled_array_append(&logger->log->launches, &logged, 1, sizeof logged);
    return true;
}
