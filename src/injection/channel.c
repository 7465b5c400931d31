#include "injection/injection.h"

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>
#include <unwind.h>

enum { STATUS_OF_OUR_ERROR = 125 };

static int connection = -1;

bool channel_open(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    const char *name = getenv(SOCKET_VARIABLE);
    size_t length = name ? strlen(name) : 0;
    if (length == 0 || length >= sizeof address.sun_path)
        return false;
    memcpy(address.sun_path + 1, name, length); /* NOLINT(bugprone-not-null-terminated-result) */
    connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return connect(connection, (struct sockaddr *)&address,
                   (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length)) == 0;
}

/* fpcompare closes the socket when it has failed, and says why itself. */
static void move_bytes(void *bytes, size_t size, bool is_outward)
{
    for (char *at = bytes; size > 0;) {
        ssize_t count = TEMP_FAILURE_RETRY(is_outward ? send(connection, at, size, MSG_NOSIGNAL)
                                                      : recv(connection, at, size, 0));
        if (count <= 0)
            _exit(STATUS_OF_OUR_ERROR);
        at += count;
        size -= (size_t)count;
    }
}

/* A short message goes in one piece, which wakes fpcompare once. */
void channel_send(struct message message, const struct iovec *parts, size_t count)
{
    static char buffer[1 << 16];
    for (size_t i = 0; i < count; i++)
        message.payload_size += parts[i].iov_len;
    size_t filled = sizeof message, part = 0;
    memcpy(buffer, &message, filled);
    for (; part < count && parts[part].iov_len <= sizeof buffer - filled; filled += parts[part++].iov_len)
        if (parts[part].iov_len)
            memcpy(buffer + filled, parts[part].iov_base, parts[part].iov_len);
    move_bytes(buffer, filled, true);
    for (; part < count; part++)
        move_bytes(parts[part].iov_base, parts[part].iov_len, true);
}

void channel_stop_at(struct message notice, const struct iovec *parts, size_t count)
{
    channel_send(notice, parts, count);
    for (;;) {
        struct reply command;
        await_bytes(connection);
        move_bytes(&command, sizeof command, false);
        if (command.value == COMMAND_GO_ON)
            return;
        char *payload = must_have(calloc(command.payload_size + 1, 1));
        move_bytes(payload, command.payload_size, false);
        inspect_obey((enum command_kind)command.value, payload, command.payload_size);
        free(payload);
    }
}

void channel_fail(const char *why)
{
    channel_send((struct message){.kind = NOTICE_FAILURE}, &(struct iovec){(void *)why, strlen(why)}, 1);
    _exit(STATUS_OF_OUR_ERROR);
}

void *must_have(void *memory)
{
    if (!memory)
        channel_fail("the program ran out of memory while it was watched");
    return memory;
}

static _Unwind_Reason_Code add_frame(struct _Unwind_Context *context, void *pointer)
{
    struct call_site *site = pointer;
    site->frames[site->frame_count++] = (struct stack_frame){_Unwind_GetIP(context), _Unwind_GetCFA(context)};
    return site->frame_count < MOST_FRAMES ? _URC_NO_REASON : _URC_END_OF_STACK;
}

/* Python has a function that prints a thread's stack from a signal handler, and so needs none of its locks.
 */
static void find_python_stack(char *stack)
{
    static void *(*this_thread)(void);
    static void (*print_stack)(int descriptor, void *thread);
    static int file = -1;
    if (file < 0) {
        file = memfd_create("python stack", MFD_CLOEXEC);
        *(void **)&this_thread = dlsym(RTLD_DEFAULT, "PyGILState_GetThisThreadState");
        *(void **)&print_stack = dlsym(RTLD_DEFAULT, "_Py_DumpTraceback");
    }
    void *thread = this_thread && print_stack ? this_thread() : NULL;
    if (!thread || lseek(file, 0, SEEK_SET) != 0)
        return;
    print_stack(file, thread);
    off_t size = lseek(file, 0, SEEK_CUR);
    if (pread(file, stack, size < PYTHON_STACK_BYTES ? (size_t)size : PYTHON_STACK_BYTES - 1, 0) < 0)
        *stack = '\0';
}

void call_site_find(struct call_site *site)
{
    memset(site, 0, sizeof *site);
    find_python_stack(site->python_stack);
    if (!*site->python_stack)
        _Unwind_Backtrace(add_frame, site);
}
