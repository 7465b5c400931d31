// The programs that need no flags or slow headers, in a single file, which builds twenty times faster. The first argument chooses.
#include "common.h"

namespace adaptive_step {
#include "adaptive_step.cu"
}
namespace bodies {
#include "bodies.cu"
}
namespace built_graph {
#include "built_graph.cu"
}
namespace captured_graph {
#include "captured_graph.cu"
}
namespace conjugate_gradients {
#include "conjugate_gradients.cu"
}
namespace errors {
#include "errors.cu"
}
namespace heat {
#include "heat.cu"
}
namespace histogram {
#include "histogram.cu"
}
namespace host_threads {
#include "host_threads.cu"
}
namespace managed {
#include "managed.cu"
}
namespace mapped {
#include "mapped.cu"
}
namespace matrices {
#include "matrices.cu"
}
namespace pools {
#include "pools.cu"
}
namespace printing {
#include "printing.cu"
}
namespace search {
#include "search.cu"
}
namespace sticky {
#include "sticky.cu"
}
namespace streams {
#include "streams.cu"
}
namespace surfaces {
#include "surfaces.cu"
}
namespace symbols {
#include "symbols.cu"
}
namespace textures {
#include "textures.cu"
}
namespace volume {
#include "volume.cu"
}
namespace whole_grid {
#include "whole_grid.cu"
}

int main(int, char **argv)
{
    if (strcmp(argv[1], "adaptive_step") == 0)
        return adaptive_step::main();
    if (strcmp(argv[1], "bodies") == 0)
        return bodies::main();
    if (strcmp(argv[1], "built_graph") == 0)
        return built_graph::main();
    if (strcmp(argv[1], "captured_graph") == 0)
        return captured_graph::main();
    if (strcmp(argv[1], "conjugate_gradients") == 0)
        return conjugate_gradients::main();
    if (strcmp(argv[1], "errors") == 0)
        return errors::main();
    if (strcmp(argv[1], "heat") == 0)
        return heat::main();
    if (strcmp(argv[1], "histogram") == 0)
        return histogram::main();
    if (strcmp(argv[1], "host_threads") == 0)
        return host_threads::main();
    if (strcmp(argv[1], "managed") == 0)
        return managed::main();
    if (strcmp(argv[1], "mapped") == 0)
        return mapped::main();
    if (strcmp(argv[1], "matrices") == 0)
        return matrices::main();
    if (strcmp(argv[1], "pools") == 0)
        return pools::main();
    if (strcmp(argv[1], "printing") == 0)
        return printing::main();
    if (strcmp(argv[1], "search") == 0)
        return search::main();
    if (strcmp(argv[1], "sticky") == 0)
        return sticky::main();
    if (strcmp(argv[1], "streams") == 0)
        return streams::main();
    if (strcmp(argv[1], "surfaces") == 0)
        return surfaces::main();
    if (strcmp(argv[1], "symbols") == 0)
        return symbols::main();
    if (strcmp(argv[1], "textures") == 0)
        return textures::main();
    if (strcmp(argv[1], "volume") == 0)
        return volume::main();
    if (strcmp(argv[1], "whole_grid") == 0)
        return whole_grid::main();
    return 2;
}
