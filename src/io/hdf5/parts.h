/* The other files that a file names: the sources of virtual datasets, external links and storage. */
#pragma once

#include "io/h5.h"
#include "io/reader.h"

/* As it was opened. Free with g_free. */
char *h5_file_path(hid_t location);
/* Finds a file that another names, as HDF5 does: under the folders in the environment's `variable`, beside
 * the naming file, in the current folder, and beside the target if the naming file is a symbolic link. The
 * path is relative only if it was found from the current folder. NULL if it is nowhere. */
char *h5_locate(hid_t location, const char *name, const char *variable);

/* HDF5 makes up values, with no error, for a source of a virtual dataset that it cannot open, and for a
 * source or external storage that is too short. Call the first before reading a dataset, and the second after
 * reading a virtual one. The files that the library will open for the dataset join the reader's part files.
 */
bool h5_check_sources(hid_t dataset, hid_t creation, struct reader *reader, GError **error);
bool h5_check_sources_were_read(GError **error);

/* HDF5 keeps the files of all parts open, and the usual limit is 1,024 files. */
void h5_allow_many_open_files(void);
