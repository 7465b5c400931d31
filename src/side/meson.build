sources += files('own_error.c', 'placement.c', 'recompute.c', 'side.c', 'snapshots.c')
