sources += files('analysis.c', 'observe.c')
