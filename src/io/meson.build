sources += files('array.c', 'box.c', 'bytes.c', 'cells.c', 'datatype.c', 'decode.c', 'dialect.c', 'filters.c', 'h5.c',
  'lines.c', 'long_number.c', 'object.c', 'reader.c', 'reference.c', 'rows.c', 'sources.c', 'text_number.c')
