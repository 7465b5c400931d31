reference_sources += files('finding.c', 'vector_clock.c', 'order.c', 'signal.c', 'shadow.c', 'stripes.c', 'conflict.c', 'race.c')
