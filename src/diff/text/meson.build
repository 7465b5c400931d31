sources += files('columns.c', 'field.c', 'fields.c', 'places.c', 'text.c', 'topic.c')
