/* Where fpcompare's own libraries are: the stand-in runtime, the injected library and the modules for MPI. */
#pragma once

/* The path of the library `name`. It lies in `build_folder` below a program that was not installed, and
 * otherwise in the installed folder, which is found from the program so that the two can be moved together.
 */
char *installed_library(const char *build_folder, const char *name);
