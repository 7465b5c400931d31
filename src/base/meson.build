sources += files('cores.c', 'element.c', 'last_resort.c', 'memory.c', 'text.c', 'output.c', 'parallel.c', 'path.c',
  'progress.c', 'settings.c', 'suggest.c')
