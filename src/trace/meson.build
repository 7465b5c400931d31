sources += files('event.c', 'layout.c', 'query.c', 'trace.c', 'view.c')
