sources += files('envelope.c', 'random_rounding.c', 'reordering.c')
