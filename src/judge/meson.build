sources += files('envelope.c', 'verdict.c')
