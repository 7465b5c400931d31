/* A recording on disk. It is an HDF5 file, format 1, with these datasets, each under a checksum:
 *
 *   /blobs        bytes: every upload, parameter block, PTX text and source file, each stored once
 *   /blob_ends    where each blob ends
 *   /events       the distinct events, EVENT_WORDS numbers each
 *   /order        the trace, as the numbers of its events
 *   /launches     the launch log; see recording/launch_log.c
 *   /description  all the rest, as a serialised GVariant of the type DESCRIPTION
 *
 * It holds no command that reading it would run, and no path that reading it would open. */
#pragma once

#include "recording/recording.h"

#define RECORDING_MARK "fpcompare recording"
enum { RECORDING_VERSION = 1 };

/* Names, files and layouts are stored once, and referred to by their place in a list, counted from 1. 0 is
 * none. */
enum event_word {
    WORD_KIND,
    WORD_STREAM,
    WORD_FLAGS,
    WORD_FILE,
    WORD_LINE,
    WORD_BLOB,
    WORD_DIGEST,
    WORD_OWN, /* from here on, the members of the kind's own struct, in their order */
    EVENT_WORDS = WORD_OWN + 9
};
enum { FLAG_IMPLICIT = 1, FLAG_DEFINES = 2 };
enum { MAX_LAUNCH_PARAMETER_BYTES = 1 << 15 };

/* Texts are bytes ("ay"), since a path or a program's output need not be UTF-8. */
#define LAYOUT "(ta(aytst))" /* size; name, offset, type, count */
#define KERNEL "(ayayt)"     /* name, symbol, launches */
#define VARIABLE "(ayayttt)" /* name, symbol, address, size, layout */
#define MODULE \
    "(ayba" KERNEL "a" VARIABLE "a(st))" /* name, is given; the last list has variants and their blobs */
#define REFUSAL "(ayayaytitt)"           /* call, error, kernel, file, line, count, unnoticed */
#define ARITHMETIC "(bubbb)"             /* FMA, FTZ, fast math, approximate division and root */
/* name, command, output, failure, is filtered, arithmetic, texts, layouts, modules, sources, refusals */
#define DESCRIPTION "(ayayayayb" ARITHMETIC "aaya" LAYOUT "a" MODULE "a(ayt)a" REFUSAL ")"

bool is_recording(const char *path);
/* Fails if `path` could not be written, or holds something else that would be lost. */
bool recording_check(const char *path, GError **error);
/* It first builds each module in all the variants that `run` and `explain` may need. */
bool recording_write(const struct recording *recording, const char *arch, const char *path, GError **error);
/* The file may be anything. What it returns can be replayed safely. */
struct recording *recording_read(const char *path, GError **error);

/* Fails unless every event stays within the memory and the modules that exist when it happens. */
bool recording_validate(const struct recording *recording, GError **error);
