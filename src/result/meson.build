sources += files('record.c', 'kernel.c', 'explanation.c')
