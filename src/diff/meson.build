sources += files('alignment.c', 'arrays.c', 'catalogs.c', 'comparison.c', 'diff.c', 'dumps.c', 'files.c',
  'folders.c', 'hdf5_links.c', 'hdf5_objects.c', 'hints.c', 'keys.c', 'numbers.c', 'options.c', 'packet.c',
  'pairing.c', 'part_files.c', 'ranks.c', 'result.c', 'slice.c', 'spellings.c', 'stripes.c', 'tiles.c', 'usage.c',
  'values.c')
subdir('text')
subdir('mpi')
