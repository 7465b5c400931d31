/* Serves the notices of injection/protocol.h. */
#include "base/progress.h"
#include "program/user_file.h"
#include "watch/switches.h"
#include "watch/watcher.h"

#include <stdio.h>

GBytes *watch_command(struct watch *watch, enum command_kind kind, const void *payload, size_t size,
                      uint64_t *address, GError **error)
{
    struct message answer;
    g_autoptr(GBytes) bytes = NULL;
    client_reply(watch->client, kind, payload, size);
    await_bytes(watch->client->socket);
    if (!client_receive(watch->client, &answer, &bytes)) {
        watch->has_faulted = true;
        fail(error, "the program ended in the middle of a call to the GPU");
        return NULL;
    }
    if (answer.kind != 0) {
        fail(error, "the program's device memory cannot be read (the driver's error %u)", answer.kind);
        return NULL;
    }
    if (address)
        *address = answer.address;
    return g_steal_pointer(&bytes);
}

bool watch_foretell(struct watch *watch, const struct event *event, GError **error)
{
    const struct session_request *request = &watch->session->request;
    return request->forewarning(request->context, event, error);
}

bool watch_tell(struct watch *watch, const struct event *event, GError **error)
{
    const struct session_request *request = &watch->session->request;
    return request->sink(request->context, event, error);
}

/* An interpreter or a framework may have debug information too, but its sources are not here. */
static struct location existing(struct location line)
{
    return line.file && g_file_test(line.file, G_FILE_TEST_IS_REGULAR) ? line : (struct location){0};
}

static struct location python_line(const char *stack)
{
    g_autoptr(GRegex) frame =
        g_regex_new("^  File \"(.*)\", line (\\d+)", G_REGEX_RAW | G_REGEX_MULTILINE, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    struct location line = {0};
    for (g_regex_match(frame, stack, 0, &match); !line.file && g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *path = g_match_info_fetch(match, 1), *number = g_match_info_fetch(match, 2);
        line =
            existing((struct location){user_file_name(path, NULL), (int)g_ascii_strtoll(number, NULL, 10)});
    }
    return line;
}

/* A script's array is named after the variable that its line assigns to. NULL if there is none. */
static const char *name_assigned_in_script(struct watch *watch, struct location place)
{
    char **lines = g_hash_table_lookup(watch->scripts, place.file);
    if (!lines) {
        g_autofree char *text = NULL;
        lines = g_strsplit(g_file_get_contents(place.file, &text, NULL, NULL) ? text : "", "\n", -1);
        g_hash_table_insert(watch->scripts, (void *)place.file, lines);
    }
    char name[64], after[2];
    bool assigns = place.line >= 1 && (guint)place.line <= g_strv_length(lines) &&
                   sscanf(lines[place.line - 1], " %63[A-Za-z0-9_.] =%1[^=]", name, after) == 2;
    return assigns ? g_intern_string(name) : NULL;
}

/* `symbol` is that of a launch's kernel, or empty. */
static struct location line_of(struct watch *watch, const struct call_site *site, const char *symbol)
{
    size_t frame_count = MIN(site->frame_count, MOST_FRAMES);
    GString *stack =
        g_string_new_len(site->python_stack, (gssize)strnlen(site->python_stack, PYTHON_STACK_BYTES));
    for (size_t i = 0; i < frame_count; i++)
        g_string_append_len(stack, (const char *)&site->frames[i].return_address, sizeof(uint64_t));
    g_autoptr(GBytes) key = g_string_free_to_bytes(stack);
    const struct location *known = g_hash_table_lookup(watch->lines, key);
    if (known)
        return *known;
    struct location line = frame_count
                               ? existing(debug_info_launch_line(watch->client->debug_info, site->frames,
                                                                 frame_count, source_name_of_symbol(symbol)))
                               : python_line(g_bytes_get_data(key, NULL));
    g_hash_table_insert(watch->lines, g_steal_pointer(&key), g_memdup2(&line, sizeof line));
    return line;
}

/* The start of the payload, or NULL if it is shorter than `size`. */
static const void *payload_of(const struct call *call, size_t size, GError **error)
{
    return g_bytes_get_size(call->payload) >= size || fail_as_garbled(error)
               ? g_bytes_get_data(call->payload, NULL)
               : NULL;
}

static bool serve_allocated(struct watch *watch, const struct call *call, GError **error)
{
    const struct {
        uint64_t context;
        struct call_site site;
    } *given = payload_of(call, sizeof *given, error);
    if (!given)
        return false;
    const struct message *notice = &call->request;
    struct watched_region region = {.allocation = {.address = notice->address, .size = notice->size},
                                    .kind = notice->object,
                                    .context = given->context,
                                    .origin = line_of(watch, &given->site, "")};
    if (region.origin.file && given->site.frame_count) {
        struct host_pointer pointer =
            debug_info_pointer(call->client->debug_info, given->site.frames,
                               MIN(given->site.frame_count, MOST_FRAMES), notice->source);
        region.allocation.name = pointer.name;
        region.allocation.layout = pointer.layout;
    } else if (region.origin.file) {
        region.allocation.name = name_assigned_in_script(watch, region.origin);
    }
    return regions_allocate(watch, region, error);
}

static bool serve_transfer(struct watch *watch, const struct call *call, GError **error)
{
    const struct transfer_notice *transfer = payload_of(call, sizeof *transfer, error);
    return transfer && regions_transfer(watch, transfer, line_of(watch, &transfer->site, ""), error);
}

static bool serve_launching(struct watch *watch, const struct call *call, GError **error)
{
    const struct launch_notice *notice = payload_of(call, sizeof *notice, error);
    if (!notice)
        return false;
    size_t parameters_at = sizeof *notice + notice->parameter_count * sizeof(struct parameter_place);
    const char *bytes = payload_of(call, parameters_at + notice->parameter_bytes, error);
    if (!bytes || (notice->kind > LAUNCH_OF_GRAPH && !fail_as_garbled(error)))
        return false;
    const char *symbol = bytes + parameters_at + notice->parameter_bytes;
    g_array_append_vals(g_array_set_size(watch->places, 0), notice + 1, notice->parameter_count);
    g_bytes_unref(watch->launch.bytes);
    watch->launch = (struct event){.kind = EVENT_LAUNCH,
                                   .origin = line_of(watch, &notice->site, symbol),
                                   .launch.shared_bytes = notice->shared_bytes,
                                   .bytes = g_bytes_new(bytes + parameters_at, notice->parameter_bytes)};
    memcpy(watch->launch.launch.grid, notice->grid, sizeof notice->grid);
    memcpy(watch->launch.launch.block, notice->block, sizeof notice->block);
    if (watch->session->launches == 0)
        announce_watch_switches(call->client->process_id);
    return kernels_identify(watch, notice, symbol, error) && regions_before_launch(watch, error) &&
           watch_foretell(watch, &watch->launch, error);
}

static bool serve_launched(struct watch *watch, const struct call *call, GError **error)
{
    struct session *session = watch->session;
    const char *driver_error = g_bytes_get_data(call->payload, NULL);
    if (!watch->launch.bytes)
        return fail_as_garbled(error);
    if (call->request.object == LAUNCH_REFUSED) {
        session_note_refusal(session, (struct refused_call){.call = g_intern_static_string("cuLaunchKernel"),
                                                            .error = g_intern_string(driver_error),
                                                            .kernel = kernels_launched_name(watch),
                                                            .origin = watch->launch.origin});
        return true;
    }
    watch->has_faulted = call->request.object == LAUNCH_FAULTED;
    if (watch->has_faulted)
        progress_note("The GPU stopped %s with %s.", kernels_launched_name(watch), driver_error);
    session->launches++;
    if (watch->launch.launch.module == OPAQUE_MODULE)
        g_array_index(watch->opaque_kernels, struct opaque_kernel, watch->launch.launch.kernel).launches++;
    return regions_after_launch(watch, error);
}

/* A process that has ended leaves its memory in the trace, since its last contents are results. The next one
 * may get the same addresses. */
static bool take_turn(struct watch *watch, struct client *client, GError **error)
{
    if (watch->client == client)
        return true;
    if (watch->client)
        return fail(error,
                    "two processes of the program use a GPU at once, and only one can be watched; put the "
                    "launcher first, as in 'mpirun -n 2 fpcompare run -- ./solver'");
    watch->client = client;
    watch->has_faulted = false;
    watch->session->processes++;
    g_hash_table_remove_all(watch->lines);
    return regions_release(watch, 1, G_MAXINT64, error);
}

static bool serve_stop(struct watch *watch, const struct call *call, GError **error)
{
    if (!take_turn(watch, call->client, error))
        return false;
    if (watch->has_faulted)
        return true;
    switch (call->request.kind) {
    case NOTICE_ALLOCATED: return serve_allocated(watch, call, error);
    case NOTICE_TRANSFER: return serve_transfer(watch, call, error);
    case NOTICE_LAUNCHING: return serve_launching(watch, call, error);
    default: return serve_launched(watch, call, error);
    }
}

static bool serve_notice(void *context, const struct call *call, GError **error)
{
    struct watch *watch = context;
    const struct message *notice = &call->request;
    if (notice->kind <= NOTICE_LAUNCHED) {
        if (!serve_stop(watch, call, error))
            return false;
        client_reply(call->client, COMMAND_GO_ON, NULL, 0);
        if (notice->kind == NOTICE_LAUNCHED)
            await_bytes(call->client->socket);
        return true;
    }
    if (notice->kind == NOTICE_FAILURE)
        return fail(error, "%s", (const char *)g_bytes_get_data(call->payload, NULL));
    if (watch->client && watch->client != call->client)
        return true;
    switch (notice->kind) {
    case NOTICE_RELEASED: return regions_release(watch, notice->address, notice->size, error);
    case NOTICE_UNLOADED:
        code_library_unload(watch->code, notice->address);
        return notice->address == 0 || regions_release_owned(watch, notice->address, error);
    case NOTICE_UNSEEN: regions_note_unseen_writer(watch); break;
    case NOTICE_LOADED: code_library_load(watch->code, notice->address, notice->object, call->payload); break;
    case NOTICE_LINK_INPUT: code_library_add_link_input(watch->code, notice->address, call->payload); break;
    case NOTICE_LINKED: code_library_link(watch->code, notice->address, call->payload); break;
    case NOTICE_DERIVED: code_library_derive(watch->code, notice->address, notice->source); break;
    default: return fail_as_garbled(error);
    }
    return true;
}

static bool serve_end(void *context, const struct call *call, G_GNUC_UNUSED GError **error)
{
    struct watch *watch = context;
    if (watch->client == call->client)
        watch->client = NULL;
    return true;
}

static bool open_injection(void *context, struct stand_in *stand_in, GError **error)
{
    const struct watch *watch = context;
    bool is_open = stand_in_open_injection(stand_in, error);
    stand_in->environment = add_watch_switches(stand_in->environment, &watch->session->leader->toolkit);
    return is_open;
}

bool watch_run(struct watch *watch, GError **error)
{
    return session_run_with(watch->session, &(struct service){open_injection, serve_notice, serve_end, watch},
                            error);
}

static void leave_to_watch_free(G_GNUC_UNUSED struct device *device)
{
}

struct watch *watch_new(struct session *session)
{
    static const struct device_methods methods = {.read = regions_read, .free = leave_to_watch_free};
    struct watch *watch = g_new(struct watch, 1);
    *watch = (struct watch){
        .device = {.methods = &methods},
        .session = session,
        .regions = interval_map_new(),
        .blurred = g_hash_table_new(NULL, NULL),
        .code = code_library_new(),
        .kernels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .opaque_kernels = g_array_new(FALSE, FALSE, sizeof(struct opaque_kernel)),
        .lines = g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, g_free),
        .scripts = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_strfreev),
        .places = g_array_new(FALSE, FALSE, sizeof(struct parameter_place))};
    device_free(session->leader->device);
    session->leader->device = &watch->device;
    return watch;
}

void watch_free(struct watch *watch)
{
    if (!watch)
        return;
    g_bytes_unref(watch->last_read);
    g_bytes_unref(watch->launch.bytes);
    interval_map_clear(&watch->regions, g_free);
    g_hash_table_unref(watch->blurred);
    code_library_free(watch->code);
    g_hash_table_unref(watch->kernels);
    g_array_unref(watch->opaque_kernels);
    g_hash_table_unref(watch->lines);
    g_hash_table_unref(watch->scripts);
    g_array_unref(watch->places);
    g_free(watch);
}

const GArray *watch_parameter_places(const struct watch *watch)
{
    return watch->places;
}

const GArray *watch_opaque_kernels(const struct watch *watch)
{
    return watch->opaque_kernels;
}
