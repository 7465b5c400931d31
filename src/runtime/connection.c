/* The socket to fpcompare. */
#include "runtime.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { STATUS_OF_OUR_ERRORS = 125 };

struct device_facts device_facts;

static int connection = -1;
static bool is_forked;
static enum fault fault;

/* fpcompare closes the connection when it cannot go on, and says why itself. What the program has printed so
 * far is not lost, but none of its code runs any more. */
static _Noreturn void end_process(void)
{
    fflush(NULL);
    _exit(STATUS_OF_OUR_ERRORS);
}

void *resized(void *memory, size_t size)
{
    memory = realloc(memory, size ? size : 1);
    if (memory)
        return memory;
    fputs("fpcompare: the program has run out of memory\n", stderr);
    end_process();
}

void *zeroed(size_t size)
{
    return memset(resized(NULL, size), 0, size);
}

void *duplicated(const void *bytes, size_t size)
{
    void *copy = resized(NULL, size);
    return size ? memcpy(copy, bytes, size) : copy;
}

/* With CUDA's own runtime, a copy through a bad host pointer is a segmentation fault too. */
static size_t moved_bytes(ssize_t result)
{
    if (result > 0)
        return (size_t)result;
    if (result < 0 && errno == EINTR)
        return 0;
    if (result < 0 && errno == EFAULT)
        raise(SIGSEGV);
    end_process();
}

void connection_send(struct message request, const void *payload, size_t size)
{
    request.payload_size = size;
    struct iovec parts[] = {{&request, sizeof request}, {(void *)payload, size}};
    while (parts[0].iov_len + parts[1].iov_len > 0) {
        struct msghdr message = {.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)};
        size_t sent = moved_bytes(sendmsg(connection, &message, MSG_NOSIGNAL));
        for (struct iovec *part = parts; sent > 0; part++) {
            size_t taken = sent < part->iov_len ? sent : part->iov_len;
            *part = (struct iovec){(char *)part->iov_base + taken, part->iov_len - taken};
            sent -= taken;
        }
    }
}

void connection_receive(void *bytes, size_t size)
{
    for (size_t done = 0; done < size;)
        done += moved_bytes(recv(connection, (char *)bytes + done, size - done, MSG_WAITALL));
}

struct reply connection_ask(struct message request, const void *payload, size_t size)
{
    struct reply reply;
    connection_send(request, payload, size);
    connection_receive(&reply, sizeof reply);
    /* As on a GPU, only a call that waits for the device learns of a fault. */
    if (request.kind == REQUEST_WAIT)
        fault = (enum fault)reply.fault;
    return reply;
}

void connection_lack(const char *what)
{
    connection_ask((struct message){.kind = REQUEST_LACKING, .site = site_of_stack()}, what, strlen(what));
    end_process();
}

cudaError_t connection_fault(void)
{
    static const cudaError_t errors[] = {[FAULT_NONE] = cudaSuccess,
                                         [FAULT_ILLEGAL_ADDRESS] = cudaErrorIllegalAddress,
                                         [FAULT_MISALIGNED] = cudaErrorMisalignedAddress,
                                         [FAULT_ASSERTION] = cudaErrorAssert,
                                         [FAULT_TRAP] = cudaErrorLaunchFailure};
    return errors[fault];
}

/* CUDA does not work in the child of a process that has used it. */
static void forget_in_child(void)
{
    close(connection);
    connection = -1;
    is_forked = true;
}

cudaError_t connection_open(void)
{
    if (connection >= 0)
        return cudaSuccess;
    const char *name = getenv(SOCKET_VARIABLE);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (is_forked || !name || strlen(name) >= sizeof address.sun_path)
        return cudaErrorInitializationError;
    memcpy(address.sun_path + 1, name, strlen(name));
    socklen_t length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + strlen(name));
    connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0 || connect(connection, (struct sockaddr *)&address, length) != 0) {
        perror("fpcompare: the program cannot reach fpcompare");
        end_process();
    }
    pthread_atfork(NULL, NULL, forget_in_child);
    connection_ask((struct message){.kind = REQUEST_HELLO}, NULL, 0);
    connection_receive(&device_facts, sizeof device_facts);
    return cudaSuccess;
}
