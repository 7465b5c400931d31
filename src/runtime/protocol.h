/* How the stand-in for libcudart, in the user's process, talks to fpcompare.
 *
 * Each process has one connection to a Unix socket. It sends a `struct message` and then its payload. The
 * kinds up to REQUEST_WAIT get a `struct reply` and its payload in return; the others get nothing, so the
 * program goes on while the device works, as it does with a GPU. Requests are served in order.
 *
 * Both ends come from one build, and this header needs neither CUDA nor GLib. */
#pragma once

#include <stdint.h>

/* Holds the socket's name in Linux's abstract namespace. */
#define SOCKET_VARIABLE "FPCOMPARE_SOCKET"

enum request_kind {
    REQUEST_HELLO,  /* -> struct device_facts */
    REQUEST_SITE,   /* struct stack_frame[] -> value: the site's number */
    REQUEST_MODULE, /* strings that end in NUL, and then fat binaries -> value: its number. The strings are
the path of the program or library, the names of the variables, and an empty one. */
    REQUEST_KERNEL, /* `object` is a module; a name -> value: its number or NO_KERNEL; struct kernel_facts */
    REQUEST_VARIABLE, /* `object` is a module; a name -> value: its address, or 0 */
    REQUEST_ALLOCATE, /* `size`; `object` is a memory_kind; `source` is where the program keeps the pointer;
                         struct stack_frame[] -> value: the address, or 0 if memory is short */
    REQUEST_READ,     /* `address`, `size` -> the bytes */
    REQUEST_TIME,     /* -> value: nanoseconds at which all earlier requests were done */
    REQUEST_DRIVER,   /* the path of a caller of the driver; ends the session, unless the caller only looks */
    REQUEST_LACKING,  /* the name of a call that the stand-in lacks; ends the session */
    REQUEST_WAIT,     /* -> what kernels have printed */
    REQUEST_FREE,     /* `address` */
    REQUEST_WRITE,    /* `address`; the bytes */
    REQUEST_COPY,     /* `size` bytes from `source` to `address` */
    REQUEST_FILL,     /* `size` bytes at `address`, with the eight bytes of `source` repeated */
    REQUEST_LAUNCH,   /* `object` is a kernel; struct launch_shape, then the parameters */
    REQUEST_SIGNAL,   /* the token `object` now stands for all that `stream` has been given */
    REQUEST_AWAIT,    /* `stream` goes on only after what the token `object` stands for */
    REQUEST_FAILED,   /* `object` is a kernel, or NO_KERNEL; the call's name, a NUL, and CUDA's name of the
                         error */
    REQUEST_NOTICED,  /* the program has been given the error of the last launch that failed */
};

/* What the host does by itself counts as a stream too. */
enum { STREAM_OF_HOST, LEGACY_STREAM };
/* The first token orders one stream after another. The others are those of CUDA's events. */
enum { PASSING_TOKEN, FIRST_EVENT_TOKEN };
enum { NO_SITE = 0, NO_KERNEL = UINT32_MAX / 2 };

enum memory_kind { MEMORY_DEVICE, MEMORY_MANAGED, MEMORY_PINNED, MEMORY_REGISTERED, MEMORY_VARIABLE };

struct message {
    uint32_t kind;
    uint32_t site; /* of the program's call */
    uint32_t stream;
    uint32_t object;
    uint64_t address, source, size;
    uint64_t payload_size;
    /* The read or write keeps the host's copy of managed or mapped memory in step. The program made no call.
     */
    uint64_t is_implicit;
};

/* What stops a kernel on a GPU. It spoils the device for the rest of the process. */
enum fault { FAULT_NONE, FAULT_ILLEGAL_ADDRESS, FAULT_MISALIGNED, FAULT_ASSERTION, FAULT_TRAP };

struct reply {
    uint64_t value;
    uint64_t payload_size;
    uint64_t fault;
};

struct device_facts {
    char name[256];
    uint32_t major, minor, multiprocessors;
    uint32_t wants_sites; /* whether calls should say where they come from */
    uint64_t memory;
};

/* One struct parameter_place for each parameter follows it. */
struct kernel_facts {
    uint32_t architecture; /* 90 for sm_90 */
    uint32_t max_threads;  /* 0 for no bound of its own */
    uint32_t registers;    /* of each thread in the program's machine code; 0 if it has none */
    uint32_t shared_bytes, local_bytes;
    uint32_t meets_host; /* it has atomics or fences whose scope is the whole system */
    uint32_t only_waits; /* it polls, and writes nothing */
    uint32_t parameter_bytes, parameter_count;
};

struct parameter_place {
    uint32_t offset, size;
};

struct launch_shape {
    uint32_t grid[3], block[3];
    uint32_t shared_bytes;
    uint32_t is_cooperative;
    uint32_t heap_kilobytes; /* for malloc in device code */
};

/* Frames are listed from the innermost outwards. */
struct stack_frame {
    uint64_t return_address;
    uint64_t stack_pointer; /* at the call; the next frame's is this frame's canonical frame address */
};

enum { MOST_FRAMES = 48 };

#define FATBIN_MAGIC 0xba55ed50u

struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t images_size;
};
