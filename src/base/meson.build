foundation_sources += files('cores.c', 'element.c', 'error.c', 'floats.c', 'installed.c', 'intervals.c', 'last_resort.c',
  'memory.c', 'output.c', 'parallel.c', 'path.c', 'progress.c', 'settings.c', 'spool.c', 'suggest.c', 'text.c')
foundation_sources += configure_file(output: 'library_folder.h',
  configuration: {'LIBRARY_FOLDER_FROM_BINDIR': '"@0@"'.format(from_bindir.stdout().strip())})
