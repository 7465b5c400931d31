sources += files('gap.c', 'parting.c')
