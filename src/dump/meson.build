sources += files('datasets.c', 'layout.c', 'own_file.c', 'place.c', 'read.c', 'write.c')
