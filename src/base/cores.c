#include "base/cores.h"

#include <omp.h>
#include <sched.h>

/* Empty unless OpenMP has places. */
static cpu_set_t all_cores;

/* A child cannot ask for itself: LLVM's OpenMP starts afresh after fork, and sees only the core it inherited.
 */
__attribute__((constructor)) static void note_cores(void)
{
    for (int place = 0; place < omp_get_num_places(); place++) {
        int cores[CPU_SETSIZE], count = omp_get_place_num_procs(place);
        if (count > CPU_SETSIZE)
            return;
        omp_get_place_proc_ids(place, cores);
        for (int i = 0; i < count; i++)
            CPU_SET((size_t)cores[i], &all_cores);
    }
}

void cores_unpin(void)
{
    if (CPU_COUNT(&all_cores) > 0)
        sched_setaffinity(0, sizeof all_cores, &all_cores);
}
