sources += files('layout.c', 'place.c', 'read.c', 'write.c')
