sources += files('cores.c', 'element.c', 'installed.c', 'last_resort.c', 'memory.c', 'text.c', 'output.c', 'parallel.c',
  'path.c', 'progress.c', 'settings.c', 'spool.c', 'suggest.c')
sources += configure_file(output: 'library_folder.h',
  configuration: {'LIBRARY_FOLDER_FROM_BINDIR': '"@0@"'.format(from_bindir.stdout().strip())})
