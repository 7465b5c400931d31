/* One thread serves all the program's processes, a request at a time. */
#include "program/server.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/wait.h>

struct switchboard {
    struct server server;
    const struct service *service;
    struct stand_in stand_in;
    struct process *process;
    GPtrArray *clients;
    atomic_bool is_abandoned; /* nobody wants what the device still has to do */
};

static void clear_module(void *pointer)
{
    struct loaded_module *module = pointer;
    image_free(module->image);
    build_free(module->build);
    program_module_free(module->code);
}

struct session *session_new(const struct session_request *request, GError **error)
{
    struct leader *leader = leader_open(request->settings, request->side, request->repetition, error);
    if (!leader)
        return NULL;
    g_autofree char *name = program_spec_name(&request->program);
    struct session *session = g_new(struct session, 1);
    *session = (struct session){.request = *request,
                                .leader = leader,
                                .trace = trace_new(name),
                                .modules = g_array_new(false, false, sizeof(struct loaded_module)),
                                .refusals = g_array_new(false, false, sizeof(struct refused_call)),
                                .output = g_string_new(NULL)};
    g_array_set_clear_func(session->modules, clear_module);
    return session;
}

void session_free(struct session *session)
{
    if (!session)
        return;
    leader_close(session->leader);
    g_array_unref(session->modules);
    trace_free(session->trace);
    g_array_unref(session->refusals);
    g_free(session->fault_message);
    g_string_free(session->output, true);
    g_free(session);
}

/* What a program had asked for before it exited or crashed is still done for a sink. */
static void on_program_end(void *context, bool is_cut_short)
{
    struct switchboard *switchboard = context;
    const struct session *session = switchboard->server.session;
    if (!is_cut_short && session->request.sink)
        return;
    switchboard->is_abandoned = true;
    if (session->leader->device->machine)
        machine_abandon(session->leader->device->machine);
}

/* Serves what has come from one client. Sets *has_gone if that was all. */
static bool serve_client(struct switchboard *switchboard, struct client *client, bool *has_gone,
                         GError **error)
{
    const struct service *service = switchboard->service;
    struct call call = {.server = &switchboard->server, .client = client};
    bool served = true;
    do {
        *has_gone = !client_receive(client, &call.request, &call.payload);
        if (*has_gone)
            return service->see_off(service->context, &call, error);
        served = service->serve(service->context, &call, error);
        g_bytes_unref(call.payload);
    } while (served && client_has_more(client) && !switchboard->is_abandoned);
    return served;
}

/* Waits for news, and deals with it. Sets *is_over once the program has ended and all its requests are
 * served. */
static bool serve_round(struct switchboard *switchboard, bool *is_over, GError **error)
{
    enum { ENDING, LISTENER, FIRST_CLIENT };
    GPtrArray *clients = switchboard->clients;
    unsigned count = clients->len;
    g_autofree struct pollfd *news = g_new(struct pollfd, FIRST_CLIENT + count);
    news[ENDING] = (struct pollfd){process_descriptor(switchboard->process), POLLIN, 0};
    news[LISTENER] = (struct pollfd){switchboard->stand_in.listener, POLLIN, 0};
    for (unsigned i = 0; i < count; i++)
        news[FIRST_CLIENT + i] = (struct pollfd){((struct client *)clients->pdata[i])->socket, POLLIN, 0};
    int ready = poll(news, FIRST_CLIENT + count, -1);
    *is_over = (ready == 1 && news[ENDING].revents) || switchboard->is_abandoned;

    for (unsigned i = count; !*is_over && i-- > 0;) {
        bool has_gone = false;
        if (news[FIRST_CLIENT + i].revents && !serve_client(switchboard, clients->pdata[i], &has_gone, error))
            return false;
        if (has_gone)
            g_ptr_array_remove_index(clients, i);
    }
    int process_id,
        connection = news[LISTENER].revents ? stand_in_accept(&switchboard->stand_in, &process_id) : -1;
    if (connection >= 0)
        g_ptr_array_add(clients, client_new(connection, process_id));
    return true;
}

/* The other threads of the team run the tasks of launches. */
static bool serve_program(struct switchboard *switchboard, GError **error)
{
    g_autoptr(GError) failure = NULL;
#pragma omp parallel
#pragma omp master
    for (bool is_over = false; !is_over && serve_round(switchboard, &is_over, &failure);)
        continue;
    if (failure && !switchboard->is_abandoned)
        return fail(error, "%s", failure->message);
    return true;
}

static bool run_command(struct switchboard *switchboard, GError **error)
{
    struct session *session = switchboard->server.session;
    const struct session_request *request = &session->request;
    g_auto(GStrv) command =
        program_spec_command(&request->program, request->settings, &session->leader->toolkit, error);
    struct process_request start = {.command = command,
                                    .environment = switchboard->stand_in.environment,
                                    .timeout = request->timeout,
                                    .output = request->keeps_output ? session->output : NULL,
                                    .ended = on_program_end,
                                    .context = switchboard};
    switchboard->process = command ? process_start(&start, error) : NULL;
    if (!switchboard->process)
        return false;
    bool served = serve_program(switchboard, error);
    g_ptr_array_set_size(switchboard->clients, 0);
    session->ending = process_finish(switchboard->process);
    return served;
}

bool session_run_with(struct session *session, const struct service *service, GError **error)
{
    struct switchboard switchboard = {.server = server_new(session),
                                      .service = service,
                                      .clients = g_ptr_array_new_with_free_func((GDestroyNotify)client_free)};
    bool ran =
        service->open(service->context, &switchboard.stand_in, error) && run_command(&switchboard, error);
    stand_in_close(&switchboard.stand_in);
    g_ptr_array_unref(switchboard.clients);
    server_clear(&switchboard.server);
    return ran;
}

static bool open_runtime(G_GNUC_UNUSED void *context, struct stand_in *stand_in, GError **error)
{
    return stand_in_open(stand_in, error);
}

static bool serve_runtime(G_GNUC_UNUSED void *context, const struct call *call, GError **error)
{
    return serve(call, error);
}

static bool see_runtime_off(G_GNUC_UNUSED void *context, const struct call *call, GError **error)
{
    return serve_departure(call->server, call->client, error);
}

bool session_run(struct session *session, GError **error)
{
    return session_run_with(session, &(struct service){open_runtime, serve_runtime, see_runtime_off, NULL},
                            error);
}

unsigned session_note_refusal(struct session *session, struct refused_call refusal)
{
    GArray *refusals = session->refusals;
    unsigned at = 0;
    for (; at < refusals->len; at++) {
        const struct refused_call *known = &g_array_index(refusals, struct refused_call, at);
        if (known->call == refusal.call && known->error == refusal.error && known->kernel == refusal.kernel &&
            location_equal(known->origin, refusal.origin))
            break;
    }
    if (at == refusals->len)
        g_array_append_val(refusals, refusal);
    g_array_index(refusals, struct refused_call, at).count++;
    return at;
}

char *session_failure(const struct session *session)
{
    const struct process_ending *ending = &session->ending;
    const char *name = session->trace->name;
    if (ending->timed_out)
        return g_strdup_printf("%s was stopped after %g s, the limit that --timeout set", name,
                               session->request.timeout);
    if (ending->interruption)
        return g_strdup_printf("%s was interrupted (%s)", name, g_strsignal(ending->interruption));
    if (WIFSIGNALED(ending->status))
        return g_strdup_printf("%s was killed by signal %d (%s)", name, WTERMSIG(ending->status),
                               g_strsignal(WTERMSIG(ending->status)));
    if (ending->status != 0)
        return g_strdup_printf("%s exited with status %d", name, WEXITSTATUS(ending->status));
    return NULL;
}
