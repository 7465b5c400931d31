/* The libraries are preloaded. They have the names of NVIDIA's, so the loader looks no further for those,
 * whatever run path the program has. */
#include "program/stand_in.h"

#include "base/installed.h"
#include "runtime/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

static bool open_library(const char *build_folder, const char *name, int *descriptor, GError **error)
{
    const char *chosen = g_getenv("FPCOMPARE_RUNTIME");
    g_autofree char *path =
        chosen ? g_build_filename(chosen, name, NULL) : installed_library(build_folder, name);
    *descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (*descriptor >= 0)
        return true;
    return fail(error,
                "cannot run programs without %s: %s; copy that folder along with fpcompare, or, if CUDA's "
                "headers were "
                "missing when it was built, install the toolkit (no GPU is needed) and build it again",
                path, g_strerror(errno));
}

static char **prepended(char **environment, const char *name, const char *value)
{
    g_autofree char *joined = g_strjoin(":", value, g_environ_getenv(environment, name), NULL);
    return g_environ_setenv(environment, name, joined, true);
}

/* The kernel chooses a name in the abstract namespace, which leaves nothing behind. */
static bool start_listening(struct stand_in *stand_in, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    socklen_t length = sizeof address;
    stand_in->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (stand_in->listener < 0 ||
        bind(stand_in->listener, (struct sockaddr *)&address, sizeof address.sun_family) != 0 ||
        listen(stand_in->listener, SOMAXCONN) != 0 ||
        getsockname(stand_in->listener, (struct sockaddr *)&address, &length) != 0)
        return fail(error, "cannot make a socket for the program: %s", g_strerror(errno));
    stand_in->environment =
        g_environ_setenv(stand_in->environment, SOCKET_VARIABLE, address.sun_path + 1, true);
    return true;
}

bool stand_in_open(struct stand_in *stand_in, GError **error)
{
    *stand_in = (struct stand_in){{-1, -1}, -1, g_get_environ()};
    if (!open_library("src/runtime", "cudart.so", &stand_in->libraries[0], error) ||
        !open_library("src/runtime", "driver.so", &stand_in->libraries[1], error))
        return false;
    /* The loader splits its list at blanks and colons, which the real paths might hold. */
    g_autofree char *preload = g_strdup_printf("/proc/%1$d/fd/%2$d:/proc/%1$d/fd/%3$d", getpid(),
                                               stand_in->libraries[0], stand_in->libraries[1]);
    stand_in->environment = prepended(stand_in->environment, "LD_PRELOAD", preload);
    /* A program that was built with AddressSanitizer would refuse to start. */
    stand_in->environment = prepended(stand_in->environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
    return start_listening(stand_in, error);
}

bool stand_in_open_injection(struct stand_in *stand_in, GError **error)
{
    *stand_in = (struct stand_in){{-1, -1}, -1, g_get_environ()};
    if (!open_library("src/injection", "injection.so", &stand_in->libraries[0], error))
        return false;
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", getpid(), stand_in->libraries[0]);
    stand_in->environment = g_environ_setenv(stand_in->environment, "CUDA_INJECTION64_PATH", path, true);
    return start_listening(stand_in, error);
}

void stand_in_close(struct stand_in *stand_in)
{
    const int descriptors[] = {stand_in->libraries[0], stand_in->libraries[1], stand_in->listener};
    for (size_t i = 0; i < G_N_ELEMENTS(descriptors); i++)
        if (descriptors[i] >= 0)
            close(descriptors[i]);
    g_strfreev(stand_in->environment);
}

int stand_in_accept(const struct stand_in *stand_in, int *process_id)
{
    struct ucred peer;
    socklen_t length = sizeof peer;
    int connection = accept4(stand_in->listener, NULL, NULL, SOCK_CLOEXEC);
    if (connection < 0)
        return -1;
    if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 || peer.uid != geteuid()) {
        close(connection);
        return -1;
    }
    *process_id = peer.pid;
    return connection;
}
