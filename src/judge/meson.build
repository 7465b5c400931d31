sources += files('envelope.c', 'tolerances.c', 'verdict.c')
