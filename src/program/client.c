/* Requests are read through a buffer, so that a run of launches costs one system call. */
#include "program/server.h"

#include <sys/socket.h>
#include <unistd.h>

enum { BUFFER_SIZE = 1 << 16 };

struct client *client_new(int socket, int process_id)
{
    struct client *client = g_new(struct client, 1);
    *client = (struct client){.socket = socket,
                              .process_id = process_id,
                              .buffer = g_malloc(BUFFER_SIZE),
                              .debug_info = debug_info_new(process_id),
                              .allocations = g_hash_table_new(NULL, NULL),
                              .printed = g_string_new(NULL)};
    return client;
}

void client_free(struct client *client)
{
    close(client->socket);
    g_free(client->buffer);
    debug_info_free(client->debug_info);
    g_hash_table_unref(client->allocations);
    g_string_free(client->printed, true);
    g_free(client);
}

bool client_has_more(const struct client *client)
{
    return client->begin < client->end;
}

static bool receive_bytes(struct client *client, uint8_t *bytes, size_t size)
{
    while (size > 0) {
        size_t taken = MIN(size, client->end - client->begin);
        memcpy(bytes, client->buffer + client->begin, taken);
        client->begin += taken;
        if (taken == 0) {
            bool is_direct = size >= BUFFER_SIZE;
            ssize_t count = TEMP_FAILURE_RETRY(
                recv(client->socket, is_direct ? bytes : client->buffer, is_direct ? size : BUFFER_SIZE, 0));
            if (count <= 0)
                return false;
            taken = is_direct ? (size_t)count : 0;
            client->begin = 0;
            client->end = (size_t)count - taken;
        }
        bytes += taken;
        size -= taken;
    }
    return true;
}

bool client_receive(struct client *client, struct message *request, GBytes **payload)
{
    if (!receive_bytes(client, (uint8_t *)request, sizeof *request))
        return false;
    size_t size = MIN(request->payload_size, SIZE_MAX / 2);
    g_autofree uint8_t *bytes = g_malloc(size + 1);
    bytes[size] = '\0';
    if (!receive_bytes(client, bytes, size))
        return false;
    *payload = g_bytes_new_take(g_steal_pointer(&bytes), size);
    return true;
}

static void send_bytes(int socket, const uint8_t *bytes, size_t size)
{
    for (ssize_t sent; size > 0 && (sent = TEMP_FAILURE_RETRY(send(socket, bytes, size, MSG_NOSIGNAL))) > 0;
         size -= (size_t)sent)
        bytes += sent;
}

/* A small payload goes with its header, which wakes the program once. */
void client_reply(struct client *client, uint64_t value, const void *payload, size_t size)
{
    struct {
        struct reply reply;
        uint8_t payload[1 << 10];
    } start;
    start.reply = (struct reply){value, size, client->fault};
    size_t first = MIN(size, sizeof start.payload);
    if (first > 0)
        memcpy(start.payload, payload, first);
    send_bytes(client->socket, (const uint8_t *)&start, sizeof start.reply + first);
    if (size > first)
        send_bytes(client->socket, (const uint8_t *)payload + first, size - first);
}
