sources += files('arrays.c', 'borrowing.c', 'columns.c', 'diff.c', 'dumps.c', 'folders.c', 'options.c', 'pairing.c',
  'result.c', 'stream.c', 'text.c', 'tiles.c', 'values.c', 'walk.c')

mpi_modules = []
