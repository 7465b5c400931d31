sources += files('event.c', 'trace.c', 'view.c')
