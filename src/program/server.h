/* What the parts of a running session share. */
#pragma once

#include "program/debug_info.h"
#include "program/session.h"
#include "program/stand_in.h"

/* One process of the program. */
struct client {
    int socket, process_id;
    uint8_t *buffer; /* what has come and is not served yet lies in [begin, end) */
    size_t begin, end;
    struct debug_info *debug_info;
    GHashTable *allocations; /* their addresses */
    enum fault fault;        /* from then on, its work is skipped */
    GString *printed;        /* by its kernels, and not fetched yet */
    unsigned last_refusal;   /* its place in the session's list */
};

/* A kernel that a client has asked for. */
struct served_kernel {
    unsigned module, kernel;
    size_t parameter_bytes;
    uint64_t child_queue; /* the address of its module's; 0 if that has none */
};

struct server {
    struct session *session;
    GPtrArray *images; /* by module */
    struct address_space addresses;
    uint64_t allocated_bytes;
    int allocation_count;
    GArray *sites;       /* struct location, by number */
    GArray *kernels;     /* struct served_kernel, by number */
    GArray *cooperating; /* bool, by module: what its grid workspace says */
    GArray *keeps_order; /* bool, by the trace's number of a kernel */
};

/* One request, with its payload. */
struct call {
    struct server *server;
    struct client *client;
    struct message request;
    GBytes *payload; /* a NUL follows its bytes */
};

/* What is put into the program, and serves its requests. */
struct service {
    bool (*open)(void *context, struct stand_in *stand_in, GError **error);
    bool (*serve)(void *context, const struct call *call, GError **error);
    bool (*see_off)(void *context, const struct call *call, GError **error); /* whose process has gone */
    void *context;
};

/* session.c */
/* As session_run, with another service than our own runtime. */
bool session_run_with(struct session *session, const struct service *service, GError **error);
/* Counts the call, and returns its place in the session's list. */
unsigned session_note_refusal(struct session *session, struct refused_call refusal);

/* client.c */
struct client *client_new(int socket, int process_id);
void client_free(struct client *client);
bool client_has_more(const struct client *client);
/* Returns false once the process has gone. The caller frees the payload. */
bool client_receive(struct client *client, struct message *request, GBytes **payload);
/* A process that has gone is noticed by the next client_receive. */
void client_reply(struct client *client, uint64_t value, const void *payload, size_t size);

/* serve.c */
struct server server_new(struct session *session);
void server_clear(struct server *server);
bool serve(const struct call *call, GError **error);
/* Finishes the work of a process that has gone, and frees its memory. */
bool serve_departure(struct server *server, struct client *client, GError **error);
/* Has the device perform an event of the call, and passes it to the sink. */
bool serve_event(const struct call *call, struct event event, GError **error);
/* Waits for the work that the device has put off. */
bool serve_finish(const struct call *call, GError **error);
bool fail_as_garbled(GError **error);

/* children.c: runs what the launch that has just run asked for. `queue` is the address of its module's queue.
 */
bool serve_children(const struct call *call, struct launch parent, uint64_t queue, GError **error);

/* serve_code.c */
/* Interned. */
const char *source_name_of_symbol(const char *symbol);
/* Adds the build's kernels to the session's trace, as a module with no variables yet. */
struct trace_module *session_add_module(struct session *session, const struct build *build);
bool serve_module(const struct call *call, GError **error);
bool serve_kernel(const struct call *call, GError **error);
bool serve_variable(const struct call *call, GError **error);
bool serve_launch(const struct call *call, GError **error);
bool serve_driver_call(const struct call *call, GError **error);
