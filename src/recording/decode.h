/* From the contents of a recording's file to a recording. */
#pragma once

#include "recording/file.h"

/* The datasets of recording/file.h, as they are stored. */
struct stored_recording {
    GBytes *blobs, *blob_ends, *events, *order, *description;
};

/* They may hold anything. */
struct recording *recording_decode(const struct stored_recording *stored, GError **error);
