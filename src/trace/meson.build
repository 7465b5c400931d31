sources += files('event.c', 'query.c', 'trace.c', 'view.c')
