sources += files('replay.c')
