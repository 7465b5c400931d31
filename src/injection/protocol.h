/* How the library that is injected into a program on a real GPU talks to fpcompare.
 *
 * It uses the socket, `struct message` and `struct reply` of runtime/protocol.h. The library sends a *notice*
 * of each call that matters. After the kinds up to NOTICE_LAUNCHED the GPU is idle and the program stands
 * still, and fpcompare gives *commands*, as replies whose value is the kind, until it says COMMAND_GO_ON.
 * Each other command gets a message in return, whose `kind` is the driver's error or 0. */
#pragma once

#include "injection/digest.h"
#include "runtime/protocol.h"

#include <poll.h>
#include <sched.h>

/* Holds the folders in which to look for CUPTI, with colons between them. */
#define CUPTI_FOLDERS_VARIABLE "FPCOMPARE_CUPTI"

enum notice_kind {
    NOTICE_ALLOCATED, /* `size` bytes at `address`; `object` is a region_kind; `source` is where the program
                         keeps the pointer; the context, and then struct call_site */
    NOTICE_TRANSFER,  /* struct transfer_notice, which is done */
    NOTICE_LAUNCHING, /* struct launch_notice, struct parameter_place[], the parameters, the kernel's symbol
                       */
    NOTICE_LAUNCHED,  /* `object` is an enum launch_outcome; CUDA's name of the error */
    NOTICE_RELEASED,  /* all memory within `size` bytes at `address` is about to go */
    NOTICE_UNLOADED,  /* so is the context, module or library `address` */
    NOTICE_UNSEEN,    /* a call that is not followed may have written to any memory */
    NOTICE_LOADED, /* the module `address`, or with `object` set the library, has this code: the path of the
                      file that holds it, a NUL, and its bytes, or none for the whole file */
    NOTICE_LINK_INPUT, /* the same, for one more input of the linker `address` */
    NOTICE_LINKED,     /* the machine code that the linker `address` has made, or none if it is destroyed */
    NOTICE_DERIVED,    /* the handle `address` was got from the handle `source` */
    NOTICE_FAILURE,    /* why the program cannot be watched */
};

enum command_kind {
    COMMAND_GO_ON,
    COMMAND_READ,     /* struct device_range -> the bytes */
    COMMAND_DIGEST,   /* struct device_range[] of one context -> struct digest[] */
    COMMAND_VARIABLE, /* struct variable_command -> `address`, which is 0 if there is none */
};

enum region_kind {
    REGION_DEVICE,
    REGION_MAPPED, /* the program has put it together from the driver's pieces, or got it from another process
                    */
    REGION_MANAGED,
    REGION_PINNED,
};

enum launch_outcome { LAUNCH_RAN, LAUNCH_REFUSED, LAUNCH_FAULTED };

struct device_range {
    uint64_t context, address, size;
};

struct variable_command {
    uint64_t owner, is_library;
    char symbol[];
};

enum { PYTHON_STACK_BYTES = 4096 };

/* Where a call comes from. */
struct call_site {
    uint64_t frame_count;
    struct stack_frame frames[MOST_FRAMES];
    char python_stack[PYTHON_STACK_BYTES]; /* as Python prints it, the innermost call first; or empty */
};

/* A copy or a fill of rows. Either side of a copy may be the host's. */
struct transfer_notice {
    uint64_t to, to_pitch, from, from_pitch;
    uint64_t row_size, rows;
    uint64_t is_fill, pattern;
    struct call_site site;
};

enum launch_kind { LAUNCH_PLAIN, LAUNCH_COOPERATIVE, LAUNCH_OF_CLUSTERS, LAUNCH_OF_GRAPH };

struct launch_notice {
    uint64_t context, function;
    uint64_t owner; /* the module or library, if the driver tells */
    uint32_t grid[3], block[3], shared_bytes;
    uint32_t kind, architecture; /* 90 for sm_90 */
    uint32_t parameter_count, parameter_bytes;
    struct call_site site;
};

enum { MOST_PARAMETER_BYTES = 1 << 15 };

/* The other end mostly answers sooner than a sleeping thread would wake, so each looks for a while first. */
static inline void await_bytes(int socket)
{
    enum { LOOKS = 300 };
    for (int look = 0; look < LOOKS && poll(&(struct pollfd){socket, POLLIN, 0}, 1, 0) == 0; look++)
        sched_yield();
}
