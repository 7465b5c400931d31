sources += files('wording.c')
