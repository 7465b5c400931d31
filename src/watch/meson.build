sources += files('code.c', 'cubin_ptx.c', 'kernels.c', 'line_table.c', 'regions.c', 'switches.c', 'watch.c')
