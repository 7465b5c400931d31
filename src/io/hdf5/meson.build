sources += files('dataset.c', 'filters.c', 'object.c', 'parts.c', 'reference.c', 'type.c', 'variable.c')
