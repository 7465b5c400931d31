sources += files('cells.c', 'dialect.c', 'keyed_rows.c', 'lines.c', 'long_number.c', 'numerals.c', 'pages.c',
  'rows.c')
