#pragma once

/* With OMP_PROC_BIND or OMP_PLACES, OpenMP pins the main thread to one core, and new threads and processes
 * inherit that. This gives the calling thread all the program's cores again. A child may call it after fork.
 */
void cores_unpin(void);
