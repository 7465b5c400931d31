#include "budget/excerpt.h"

#include "base/floats.h"
#include "pairs/device.h"
#include "runner/collect.h"

#include <string.h>

/* A page of the excerpt's memory, and what it held when it was fetched. */
struct fetched_page {
    struct machine_page now;
    uint8_t *bytes;
    uint8_t *tails; /* NULL for zeros */
};

struct excerpt {
    struct excerpt_request request;
    struct device *device, *leader;
    size_t at; /* the launch's event */
    struct machine_source source;
    GMutex lock;
    GArray *pages; /* struct fetched_page */
    GError *leader_failure, *failure;
    bool lacks_input;
};

static const struct trace *trace_of(const struct excerpt *excerpt)
{
    return excerpt->request.leader->segment.trace;
}

static size_t tail_bytes_of(const struct excerpt *excerpt, const struct machine_page *page)
{
    return (page->size + 7) / 8 * 8 * excerpt->request.options.numbers.tail_words;
}

/* The first element of the view that lies at this address or after it. Elements lie in the order of their
 * numbers. */
static size_t first_element_from(const struct view *view, uint64_t address)
{
    size_t low = 0, high = view->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (view->address + view_offset(view, middle) < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The elements [first, end) of a view that lie in a page. */
struct elements_in_page {
    size_t first, end;
};

static struct elements_in_page find_elements(const struct view *view, const struct machine_page *page)
{
    uint64_t start = page->start + page->offset;
    if (start + page->size <= view->address || view->address + view_extent(view) <= start)
        return (struct elements_in_page){0, 0};
    return (struct elements_in_page){first_element_from(view, start),
                                     first_element_from(view, start + page->size)};
}

static size_t offset_in_page(const struct view *view, size_t element, const struct machine_page *page)
{
    return view->address + view_offset(view, element) - (page->start + page->offset);
}

/* Makes head + residual the value of some floats of one type, in the excerpt's own numbers. */
static void add_residuals(const struct number_system *numbers, const struct machine_page *page,
                          struct scalar_type type, const size_t *offsets, uint64_t *residuals, size_t count)
{
    size_t words = numbers->tail_words, size = type.bits / 8;
    uint64_t heads[MAX_LANES], bits[MAX_LANES];
    g_autofree uint64_t *tails = g_new0(uint64_t, MAX_LANES * words);
    for (size_t i = 0; i < count; i++) {
        uint64_t head = 0;
        memcpy(&head, page->bytes + offsets[i], size);
        heads[i] = f64_bits(format_value(type, head));
    }
    struct lanes lanes = {1, &(struct lane_run){0, (uint16_t)count}};
    struct column sum = {bits, tails}, head = {heads, NULL}, residual = {residuals, NULL};
    struct float_op add = {.code = FLOAT_ADD, .result = TYPE_F64, .source = TYPE_F64};
    struct float_op convert = {.code = FLOAT_CONVERT, .result = type, .source = TYPE_F64};
    numbers->select(numbers, &add)(numbers, &add, lanes, sum, (struct column[]){head, residual, head, head});
    if (type.bits < 64)
        numbers->select(numbers, &convert)(numbers, &convert, lanes, sum,
                                           (struct column[]){sum, sum, sum, sum});
    for (size_t i = 0; i < count; i++) {
        memcpy(page->bytes + offsets[i], &bits[i], size);
        for (size_t word = 0; word < words; word++)
            memcpy(page->tails + tail_place(offsets[i], words) + 8 * word, &tails[i * words + word], size);
    }
}

/* With two tail words, a residual may be that of an f32 or of the f64 that ends with the same bytes. Where no
 * view says which, it is the one whose last place it is nearer to. */
static bool seems_wide(const uint8_t *cell, double low_residual, double residual)
{
    uint64_t bits = 0;
    memcpy(&bits, cell, sizeof bits);
    double as_f64 = fabs(log2(fabs(residual / f64_value(bits))) + 54);
    double as_f32 = fabs(log2(fabs(residual / f32_value(bits >> 32))) + 25);
    return low_residual == 0 && !(as_f32 < as_f64);
}

/* For each four bytes of a page, the size of the float that a view has ending there, or 0. */
static void find_float_sizes(const struct excerpt *excerpt, const struct machine_page *page, uint8_t *sizes)
{
    const struct trace *trace = trace_of(excerpt);
    for (guint index = 0; index < trace->views->len; index++) {
        const struct view *view = trace_view(trace, index);
        size_t size = element_size(view->type);
        if (!element_is_float(view->type) || size < 4 || !view_exists_at(view, excerpt->at))
            continue;
        struct elements_in_page elements = find_elements(view, page);
        for (size_t i = elements.first; i < elements.end; i++)
            sizes[(offset_in_page(view, i, page) + size) / 4 - 1] = (uint8_t)size;
    }
}

static void take_residuals(const struct excerpt *excerpt, const struct machine_page *page,
                           const uint8_t *tails)
{
    unsigned words = pair_device_words(excerpt->leader);
    uint8_t sizes[FETCHED_PAGE_BYTES / 4] = {0};
    if (words == 2)
        find_float_sizes(excerpt, page, sizes);
    for (size_t size = 8 / words; size <= 8; size *= 2) {
        struct scalar_type type = {SCALAR_FLOAT, 8 * (unsigned)size};
        size_t offsets[MAX_LANES], count = 0;
        uint64_t residuals[MAX_LANES];
        for (size_t offset = 0; offset + size <= page->size; offset += size) {
            double residual = pair_residual_at(tails, words, offset, size);
            size_t last = (offset + size) / 4 - 1, cell = offset / 8 * 8;
            if (residual != 0 && sizes[last] == 0) {
                bool is_wide =
                    words == 1 || (last % 2 && seems_wide(page->bytes + cell,
                                                          pair_residual_at(tails, 2, cell, 4), residual));
                sizes[last] = is_wide ? 8 : 4;
            }
            if (residual != 0 && sizes[last] == size) {
                offsets[count] = offset;
                residuals[count++] = f64_bits(residual);
            }
            if (count == MAX_LANES || (count && offset + 2 * size > page->size)) {
                add_residuals(&excerpt->request.options.numbers, page, type, offsets, residuals, count);
                count = 0;
            }
        }
    }
}

static bool is_all_zero(const uint8_t *bytes, size_t size)
{
    return size == 0 || (bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0);
}

/* Where the leader has a page; 0 if it is to keep its first value. The executor places the variables that the
 * trace does not know. Those that cannot be had are taken for constant tables if they have a first value. */
static uint64_t address_on_leader(struct excerpt *excerpt, const struct machine_page *page)
{
    struct device *leader = excerpt->leader;
    if (!machine_chose_address(page->start) || (leader->machine && excerpt->request.leader_has_host_build))
        return page->start + page->offset;
    unsigned module = trace_event(trace_of(excerpt), excerpt->at)->launch.module;
    uint64_t moved = is_pair_device(leader) ? pair_device_find_variable(leader, module, page->name) : 0;
    excerpt->lacks_input |= !moved && page->space == SPACE_GLOBAL && is_all_zero(page->bytes, page->size);
    return moved ? moved + page->offset : 0;
}

/* Returns whether the page has the leader's bytes now. Sets *tails if the leader has any. */
static bool read_leader(struct excerpt *excerpt, const struct machine_page *page, uint8_t **tails)
{
    g_autoptr(GMutexLocker) G_GNUC_UNUSED locker = g_mutex_locker_new(&excerpt->lock);
    struct device *leader = excerpt->leader;
    uint64_t address = address_on_leader(excerpt, page);
    if (!address || excerpt->leader_failure)
        return false;
    const uint8_t *bytes = leader->methods->read(leader, address, page->size, &excerpt->leader_failure);
    if (!bytes)
        return false;
    memcpy(page->bytes, bytes, page->size);
    size_t words = excerpt->request.options.numbers.tail_words ? pair_device_words(leader) : 0;
    if (words)
        *tails = g_memdup2(pair_device_read_tails(leader, address, page->size, &excerpt->leader_failure),
                           words * page->size);
    return true;
}

/* Workers take turns only at the leader. The first touch of fresh memory takes longer than that, so it comes
 * before. */
static void fill_page(void *context, const struct machine_page *page)
{
    enum { SMALLEST_PAGE = 4096 };
    struct excerpt *excerpt = context;
    for (size_t offset = 0; offset < page->size; offset += SMALLEST_PAGE)
        __atomic_fetch_or(page->bytes + offset, 0, __ATOMIC_RELAXED);
    g_autofree uint8_t *tails = NULL;
    if (!read_leader(excerpt, page, &tails) || excerpt->request.options.numbers.tail_words == 0)
        return;
    if (tails)
        take_residuals(excerpt, page, tails);
    struct fetched_page fetched = {*page, g_memdup2(page->bytes, page->size),
                                   tails ? g_memdup2(page->tails, tail_bytes_of(excerpt, page)) : NULL};
    g_mutex_lock(&excerpt->lock);
    g_array_append_val(excerpt->pages, fetched);
    g_mutex_unlock(&excerpt->lock);
}

static int by_address(const void *a, const void *b)
{
    const struct machine_page *x = &((const struct fetched_page *)a)->now,
                              *y = &((const struct fetched_page *)b)->now;
    return (x->start + x->offset > y->start + y->offset) - (x->start + x->offset < y->start + y->offset);
}

static void fetched_page_clear(void *data)
{
    g_free(((struct fetched_page *)data)->bytes);
    g_free(((struct fetched_page *)data)->tails);
}

/* Gives the excerpt the modules and allocations that the leader has. Memory that is never touched costs
 * nothing. */
static bool mirror_leader(struct excerpt *excerpt, GError **error)
{
    const struct excerpt_request *request = &excerpt->request;
    for (size_t at = 0; at < excerpt->at; at++) {
        const struct event *event = trace_event(trace_of(excerpt), at);
        if (event->kind != EVENT_MODULE && event->kind != EVENT_ALLOCATE && event->kind != EVENT_FREE)
            continue;
        struct event own = *event;
        if (own.kind == EVENT_ALLOCATE)
            own.allocation.is_zeroed =
                !request->unwritten ||
                !g_hash_table_contains(request->unwritten, GINT_TO_POINTER(own.allocation.number));
        if (!replay_event(excerpt->device, &own, request->images, (struct launch_options){0}, error))
            return false;
    }
    return true;
}

struct excerpt *excerpt_run(const struct excerpt_request *request, GError **error)
{
    struct excerpt *excerpt = g_new(struct excerpt, 1);
    *excerpt = (struct excerpt){.request = *request,
                                .leader = request->leader->device,
                                .at = request->leader->next,
                                .source = {.fill = fill_page, .context = excerpt},
                                .pages = g_array_new(FALSE, FALSE, sizeof(struct fetched_page))};
    g_mutex_init(&excerpt->lock);
    g_array_set_clear_func(excerpt->pages, fetched_page_clear);
    excerpt->request.options.source = &excerpt->source;
    excerpt->device = executor_new(&excerpt->request.options);

    struct launch_options options = {.block_limit = request->blocks->len,
                                     .blocks = (const uint64_t *)(void *)request->blocks->data};
    const struct launch *launch = &trace_event(trace_of(excerpt), excerpt->at)->launch;
    bool keeps_order = request->leader->keeps_order[trace_kernel_of(trace_of(excerpt), launch)];
    options.keeps_order = &keeps_order;
    if (excerpt->leader->methods->finish(excerpt->leader, &excerpt->leader_failure) &&
        mirror_leader(excerpt, &excerpt->leader_failure))
        replay_event(excerpt->device, trace_event(trace_of(excerpt), excerpt->at), request->images, options,
                     &excerpt->failure);
    g_array_sort(excerpt->pages, by_address);
    if (!excerpt->leader_failure)
        return excerpt;
    g_propagate_error(error, g_steal_pointer(&excerpt->leader_failure));
    excerpt_free(excerpt);
    return NULL;
}

void excerpt_free(struct excerpt *excerpt)
{
    if (!excerpt)
        return;
    device_free(excerpt->device);
    g_array_unref(excerpt->pages);
    g_mutex_clear(&excerpt->lock);
    g_clear_error(&excerpt->failure);
    g_free(excerpt);
}

const struct machine *excerpt_machine(const struct excerpt *excerpt)
{
    return excerpt->device->machine;
}

const GError *excerpt_failure(const struct excerpt *excerpt)
{
    return excerpt->failure;
}

bool excerpt_is_sound(const struct excerpt *excerpt)
{
    g_autoptr(GArray) findings = machine_findings(excerpt->device->machine);
    bool has_defect = findings->len && finding_is_defect(g_array_index(findings, struct finding, 0).kind);
    return !excerpt->failure && !has_defect && !machine_left_range(excerpt->device->machine);
}

bool excerpt_lacks_input(const struct excerpt *excerpt)
{
    return excerpt->lacks_input;
}

static bool has_changed(const struct excerpt *excerpt, const struct fetched_page *page, size_t offset,
                        size_t size)
{
    size_t words = excerpt->request.options.numbers.tail_words;
    static const uint8_t zeros[sizeof(uint64_t)];
    bool differs = memcmp(page->bytes + offset, page->now.bytes + offset, size) != 0;
    for (size_t word = 0, place = tail_place(offset, words); word < words; word++, place += 8)
        differs =
            differs || memcmp(page->tails ? page->tails + place : zeros, page->now.tails + place, size) != 0;
    return differs;
}

/* The lists of struct changed_elements, while they grow. */
struct changes {
    GByteArray *leader, *excerpt;
    GArray *leader_residuals, *excerpt_residuals, *addresses;
};

static bool add_changes(const struct excerpt *excerpt, const struct view *view,
                        const struct fetched_page *page, bool leader_ran_no_others, struct changes *changes,
                        GError **error)
{
    struct elements_in_page elements = find_elements(view, &page->now);
    size_t size = element_size(view->type), count = elements.end - elements.first;
    if (count == 0)
        return true;
    g_autofree double *residuals = g_new(double, count);
    g_autofree uint8_t *values =
        device_read_elements(excerpt->leader, view, elements.first, count, residuals, error);
    if (!values)
        return false;
    struct machine_range range =
        machine_range(excerpt->device->machine, page->now.start + page->now.offset, page->now.size);
    for (size_t i = 0; i < count; i++) {
        size_t offset = offset_in_page(view, elements.first + i, &page->now);
        bool leader_changed =
            leader_ran_no_others && memcmp(values + i * size, page->bytes + offset, size) != 0;
        if (!leader_changed && !has_changed(excerpt, page, offset, size))
            continue;
        double residual = machine_residual(&range, offset, element_scalar_type(view->type));
        uint64_t address = page->now.start + page->now.offset + offset;
        g_byte_array_append(changes->leader, values + i * size, (guint)size);
        g_byte_array_append(changes->excerpt, page->now.bytes + offset, (guint)size);
        g_array_append_val(changes->leader_residuals, residuals[i]);
        g_array_append_val(changes->excerpt_residuals, residual);
        g_array_append_val(changes->addresses, address);
    }
    return true;
}

bool excerpt_changes(const struct excerpt *excerpt, const struct view *view, bool leader_ran_no_others,
                     struct changed_elements *changed, GError **error)
{
    struct changes changes = {
        g_byte_array_new(), g_byte_array_new(), g_array_new(FALSE, FALSE, sizeof(double)),
        g_array_new(FALSE, FALSE, sizeof(double)), g_array_new(FALSE, FALSE, sizeof(uint64_t))};
    bool may_change = element_is_float(view->type) && view_exists_at(view, excerpt->at) && view->count > 0 &&
                      machine_range(excerpt->device->machine, view->address, view_extent(view)).is_changed;
    bool good = true;
    for (guint i = 0; good && may_change && i < excerpt->pages->len; i++)
        good = add_changes(excerpt, view, &g_array_index(excerpt->pages, struct fetched_page, i),
                           leader_ran_no_others, &changes, error);
    changed->count = changes.addresses->len;
    changed->leader =
        (struct array_values){.values = g_byte_array_free(changes.leader, FALSE),
                              .residual = (void *)g_array_free(changes.leader_residuals, FALSE)};
    changed->excerpt =
        (struct array_values){.values = g_byte_array_free(changes.excerpt, FALSE),
                              .residual = (void *)g_array_free(changes.excerpt_residuals, FALSE)};
    changed->addresses = (void *)g_array_free(changes.addresses, FALSE);
    return good;
}

void changed_elements_clear(struct changed_elements *changed)
{
    g_free(changed->leader.values);
    g_free(changed->leader.residual);
    g_free(changed->excerpt.values);
    g_free(changed->excerpt.residual);
    g_free(changed->addresses);
}
