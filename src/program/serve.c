/* Turns the requests of the stand-in into events. The stand-in has checked them against CUDA's rules, and the
 * device checks their addresses again, since a program can overwrite its own memory. */
#include "program/server.h"

#include "base/progress.h"
#include "replay/replay.h"

#include <time.h>

struct server server_new(struct session *session)
{
    struct server server = {.session = session,
                            .images = g_ptr_array_new(),
                            .addresses = address_space_new(),
                            .sites = g_array_new(false, true, sizeof(struct location)),
                            .kernels = g_array_new(false, false, sizeof(struct served_kernel)),
                            .cooperating = g_array_new(false, true, sizeof(bool)),
                            .keeps_order = g_array_new(false, true, sizeof(bool))};
    g_array_set_size(server.sites, NO_SITE + 1);
    return server;
}

void server_clear(struct server *server)
{
    g_ptr_array_unref(server->images);
    address_space_clear(&server->addresses);
    g_array_unref(server->sites);
    g_array_unref(server->kernels);
    g_array_unref(server->cooperating);
    g_array_unref(server->keeps_order);
}

bool fail_as_garbled(GError **error)
{
    return fail(error, "the program sent a request that makes no sense; has it overwritten its own memory?");
}

static struct location origin_of(const struct call *call)
{
    const GArray *sites = call->server->sites;
    return g_array_index(sites, struct location,
                         call->request.site < sites->len ? call->request.site : NO_SITE);
}

static char *describe_fault(enum fault fault, struct location place, const GError *failure)
{
    if (failure && !place.file)
        return g_strdup(failure->message);
    g_autofree char *line = location_text(place, "a kernel");
    return g_strdup_printf("%s: %s, at which a GPU stops the kernel", line,
                           fault == FAULT_MISALIGNED ? "a misaligned access"
                                                     : "an access far outside any array");
}

/* A fault is the program's to deal with. Any other failure of the device is our error. Takes `failure`. */
static bool settle(const struct call *call, GError *failure, GError **error)
{
    struct session *session = call->server->session;
    struct location place = {0};
    enum fault fault = leader_fault(session->leader, failure != NULL, &place);
    if (fault == FAULT_NONE) {
        if (failure)
            g_propagate_error(error, failure);
        return !failure;
    }
    g_autofree char *message = describe_fault(fault, place, failure);
    g_clear_error(&failure);
    progress_note("%s", message);
    call->client->fault = fault;
    if (session->fault == FAULT_NONE) {
        session->fault = fault;
        session->fault_message = g_steal_pointer(&message);
    }
    return true;
}

bool serve_event(const struct call *call, struct event event, GError **error)
{
    struct server *server = call->server;
    const struct leader *leader = server->session->leader;
    bool is_launch = event.kind == EVENT_LAUNCH;
    if (call->client->fault != FAULT_NONE && event.kind != EVENT_MODULE)
        return true;
    event.stream = call->request.stream;
    event.origin = origin_of(call);
    event.is_implicit = call->request.is_implicit;
    const struct session_request *wanted = &server->session->request;
    bool is_foretold = wanted->forewarning && (is_launch || event.kind == EVENT_WRITE);
    if (is_foretold && !wanted->forewarning(wanted->context, &event, error))
        return false;
    struct launch_options options = {0};
    if (is_launch)
        options.keeps_order =
            &g_array_index(server->keeps_order, bool, trace_kernel_of(server->session->trace, &event.launch));
    server->session->launches += is_launch;
    GError *failure = NULL;
    replay_event(leader->device, &event, server->images, options, &failure);
    if (is_launch && leader->device->machine)
        leader_take_output(leader, call->client->printed);
    if ((failure || is_launch) && !settle(call, failure, error))
        return false;
    return !wanted->sink || wanted->sink(wanted->context, &event, error);
}

bool serve_finish(const struct call *call, GError **error)
{
    struct device *device = call->server->session->leader->device;
    GError *failure = NULL;
    return call->client->fault != FAULT_NONE || device->methods->finish(device, &failure) ||
           settle(call, failure, error);
}

static bool serve_hello(const struct call *call)
{
    struct session *session = call->server->session;
    struct device_facts facts = session->leader->facts;
    facts.wants_sites = session->request.sink != NULL;
    session->processes++;
    client_reply(call->client, 0, &facts, sizeof facts);
    return true;
}

static const struct stack_frame *frames_of(const struct call *call, size_t *count)
{
    *count = g_bytes_get_size(call->payload) / sizeof(struct stack_frame);
    return g_bytes_get_data(call->payload, NULL);
}

static bool serve_site(const struct call *call)
{
    GArray *sites = call->server->sites;
    size_t count;
    const struct stack_frame *frames = frames_of(call, &count);
    struct location line = debug_info_line(call->client->debug_info, frames, count);
    unsigned number = NO_SITE + 1;
    while (number < sites->len && !location_equal(g_array_index(sites, struct location, number), line))
        number++;
    if (number == sites->len)
        g_array_append_val(sites, line);
    client_reply(call->client, number, NULL, 0);
    return true;
}

static struct host_pointer pointer_of(const struct call *call)
{
    size_t count;
    const struct stack_frame *frames = frames_of(call, &count);
    if (!call->server->session->request.sink)
        return (struct host_pointer){g_intern_static_string("an allocation"), NULL};
    return debug_info_pointer(call->client->debug_info, frames, count, call->request.source);
}

/* Memory that the host can see counts as written, since its writes of zeros cannot be told from none. */
static bool serve_allocate(const struct call *call, GError **error)
{
    struct server *server = call->server;
    uint64_t size = call->request.size, total = server->session->leader->facts.memory;
    bool fits = size > 0 && size <= total - server->allocated_bytes;
    uint64_t address = fits ? address_space_take(&server->addresses, size, NULL) : 0;
    if (address) {
        struct host_pointer pointer = pointer_of(call);
        struct allocation allocation = {.address = address,
                                        .size = size,
                                        .name = pointer.name,
                                        .layout = pointer.layout,
                                        .number = server->allocation_count,
                                        .is_zeroed = call->request.object != MEMORY_DEVICE};
        allocation_ensure_name(&allocation);
        server->allocation_count += server->allocation_count < G_MAXINT;
        server->allocated_bytes += size;
        g_hash_table_add(call->client->allocations, GSIZE_TO_POINTER(address));
        if (!serve_event(call, (struct event){.kind = EVENT_ALLOCATE, .allocation = allocation}, error))
            return false;
    }
    client_reply(call->client, address, NULL, 0);
    return true;
}

static bool serve_free(const struct call *call, uint64_t address, GError **error)
{
    struct server *server = call->server;
    if (!g_hash_table_remove(call->client->allocations, GSIZE_TO_POINTER(address)))
        return fail_as_garbled(error);
    if (call->client->fault != FAULT_NONE)
        return true;
    server->allocated_bytes -= interval_starting_at(&server->addresses.live, address)->size;
    address_space_give_back(&server->addresses, address);
    return serve_event(call, (struct event){.kind = EVENT_FREE, .freed = address}, error);
}

/* After a fault the reply has no bytes. */
static bool serve_read(const struct call *call, GError **error)
{
    struct session *session = call->server->session;
    struct device *device = session->leader->device;
    size_t size = call->request.size;
    if (!serve_finish(call, error))
        return false;
    if (call->client->fault != FAULT_NONE) {
        client_reply(call->client, 0, NULL, 0);
        return true;
    }
    const uint8_t *bytes = device->methods->read(device, call->request.address, size, error);
    if (!bytes)
        return false;
    client_reply(call->client, 0, bytes, size);
    g_autoptr(GBytes) kept = session->request.sink ? g_bytes_new(bytes, size) : NULL;
    struct event event = {
        .kind = EVENT_READ, .area = area_of_range(call->request.address, size), .bytes = kept};
    return serve_event(call, event, error);
}

static bool serve_wait(const struct call *call, GError **error)
{
    GString *printed = call->client->printed;
    if (!serve_finish(call, error))
        return false;
    leader_take_output(call->server->session->leader, printed);
    client_reply(call->client, 0, printed->str, printed->len);
    g_string_truncate(printed, 0);
    return true;
}

static bool serve_time(const struct call *call, GError **error)
{
    struct timespec now;
    if (!serve_finish(call, error))
        return false;
    clock_gettime(CLOCK_MONOTONIC, &now);
    client_reply(call->client, (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec, NULL, 0);
    return true;
}

static bool serve_lacking(const struct call *call, GError **error)
{
    g_autofree char *place = origin_of(call).file ? location_text(origin_of(call), NULL) : NULL;
    return fail(error, "%s%sthe program uses %s, which fpcompare's CUDA runtime does not have",
                place ? place : "", place ? ": " : "", (const char *)g_bytes_get_data(call->payload, NULL));
}

static bool serve_refusal(const struct call *call, GError **error)
{
    const struct server *server = call->server;
    GArray *refusals = server->session->refusals;
    const char *name = g_bytes_get_data(call->payload, NULL);
    if (strlen(name) >= g_bytes_get_size(call->payload))
        return fail_as_garbled(error);
    struct refused_call refusal = {
        g_intern_string(name), g_intern_string(name + strlen(name) + 1), NULL, origin_of(call), 0, 0};
    if (call->request.object < server->kernels->len) {
        struct served_kernel kernel =
            g_array_index(server->kernels, struct served_kernel, call->request.object);
        refusal.kernel = trace_module(server->session->trace, kernel.module)->kernels->pdata[kernel.kernel];
    }
    unsigned at = session_note_refusal(server->session, refusal);
    if (refusal.kernel) {
        g_array_index(refusals, struct refused_call, at).unnoticed++;
        call->client->last_refusal = at;
    }
    return true;
}

static bool serve_notice(const struct call *call, GError **error)
{
    GArray *refusals = call->server->session->refusals;
    if (call->client->last_refusal >= refusals->len)
        return fail_as_garbled(error);
    struct refused_call *refusal = &g_array_index(refusals, struct refused_call, call->client->last_refusal);
    refusal->unnoticed -= refusal->unnoticed > 0;
    return true;
}

bool serve(const struct call *call, GError **error)
{
    const struct message *request = &call->request;
    struct area area = area_of_range(request->address, request->size);
    switch ((enum request_kind)request->kind) {
    case REQUEST_HELLO: return serve_hello(call);
    case REQUEST_SITE: return serve_site(call);
    case REQUEST_MODULE: return serve_module(call, error);
    case REQUEST_KERNEL: return serve_kernel(call, error);
    case REQUEST_VARIABLE: return serve_variable(call, error);
    case REQUEST_ALLOCATE: return serve_allocate(call, error);
    case REQUEST_READ: return serve_read(call, error);
    case REQUEST_TIME: return serve_time(call, error);
    case REQUEST_DRIVER: return serve_driver_call(call, error);
    case REQUEST_LACKING: return serve_lacking(call, error);
    case REQUEST_WAIT: return serve_wait(call, error);
    case REQUEST_FREE: return serve_free(call, request->address, error);
    case REQUEST_WRITE:
        area = area_of_range(request->address, request->payload_size);
        return serve_event(call, (struct event){.kind = EVENT_WRITE, .area = area, .bytes = call->payload},
                           error);
    case REQUEST_COPY:
        return serve_event(
            call,
            (struct event){.kind = EVENT_COPY, .copy = {area, area_of_range(request->source, request->size)}},
            error);
    case REQUEST_FILL:
        return serve_event(call, (struct event){.kind = EVENT_FILL, .fill = {area, request->source}}, error);
    case REQUEST_LAUNCH: return serve_launch(call, error);
    case REQUEST_SIGNAL:
        return serve_event(call, (struct event){.kind = EVENT_SIGNAL, .token = request->object}, error);
    case REQUEST_AWAIT:
        return serve_event(call, (struct event){.kind = EVENT_WAIT, .token = request->object}, error);
    case REQUEST_FAILED: return serve_refusal(call, error);
    case REQUEST_NOTICED: return serve_notice(call, error);
    }
    return fail_as_garbled(error);
}

/* With a sink the memory stays, since its last contents are results. */
bool serve_departure(struct server *server, struct client *client, GError **error)
{
    const struct call call = {.server = server, .client = client};
    if (!serve_finish(&call, error))
        return false;
    if (server->session->request.sink)
        return true;
    g_autoptr(GList) addresses = g_hash_table_get_keys(client->allocations);
    for (const GList *address = addresses; address; address = address->next)
        if (!serve_free(&call, GPOINTER_TO_SIZE(address->data), error))
            return false;
    return true;
}
