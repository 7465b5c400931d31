/* HDF5 with one-line errors and handles that close themselves. */
#pragma once

#include "base/element.h"

#include <glib.h>
#include <hdf5.h>

/* `g_auto(h5_id) set = H5Dopen2(...)` releases an identifier of any kind at the end of its scope. */
typedef hid_t h5_id;
void h5_release(hid_t id);
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(h5_id, h5_release, H5I_INVALID_HID)

/* Has an effect only before any other use of the library. */
void h5_prepare(void);
/* Stops HDF5 from printing its error stack in the calling thread. h5_open does it too. */
void h5_silence(void);
/* Whether files opened with this access list are locked. An older HDF5 always locks them. */
void h5_set_locking(hid_t access, bool locking);
/* As fail(), followed by the cause that HDF5 gave for the call that has just failed. */
bool h5_fail(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* HDF5 can crash on a damaged file. From now on a crash is put down to `files`; NULL ends that. */
void h5_guard(const char *files);

/* Whether a readable file bears HDF5's signature, at its start or after a user block. */
bool h5_has_signature(const char *path);
/* Opens for reading. Returns a negative identifier, with the cause in `error`, on failure. */
hid_t h5_open(const char *path, GError **error);

/* As suggest(), among the file's objects, for a name that could not be opened. Empty if it is there. */
char *h5_suggest(hid_t file, const char *name);

/* For one pass over a file. The cache would grow to 32 MiB as stored, which is many times that in memory. */
void h5_bound_cache(hid_t file);

/* As h5_fail after a failed H5Dread; names a filter that is missing. */
bool h5_fail_to_read(hid_t dataset, GError **error);

hid_t h5_native_type(enum element_type type);
