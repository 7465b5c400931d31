sources += files('own_error.c', 'placement.c', 'recompute.c', 'sampling.c', 'side.c')
