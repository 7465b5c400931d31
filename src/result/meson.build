sources += files('record.c', 'explanation.c')
