sources += files('array.c', 'box.c', 'buffer.c', 'catalog.c', 'chunked.c', 'codec.c', 'conventions.c', 'convert.c',
  'cursor.c', 'datatype.c', 'decode.c', 'encode.c', 'flat.c', 'folder.c', 'h5.c', 'input.c', 'join.c', 'missing.c',
  'mosaic.c', 'pieces.c', 'reader.c', 'signature.c', 'source.c', 'stream.c', 'view.c')
subdir('hdf5')
subdir('text')
subdir('formats')

# Without one of these, the formats and codecs that need it give an error that names it.
format_libraries = [dependency('zlib', include_type: 'system')]
foreach macro, library : {
  'BLOSC': dependency('blosc', version: '>=1.20', required: false, include_type: 'system'),
  'BZIP2': cc.find_library('bz2', has_headers: 'bzlib.h', required: false),
  'EXPAT': dependency('expat', required: false, include_type: 'system'),
  'LZ4': dependency('liblz4', required: false, include_type: 'system'),
  'LZF': dependency('liblzf', required: false, include_type: 'system'),
  'XZ': dependency('liblzma', required: false, include_type: 'system'),
  'ZIP': dependency('libzip', required: false, include_type: 'system'),
  'ZSTD': dependency('libzstd', required: false, include_type: 'system'),
}
  if library.found()
    format_libraries += declare_dependency(dependencies: library, compile_args: '-DHAVE_' + macro)
  endif
endforeach
