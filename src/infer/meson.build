sources += files(
  'relocate.c', 'rewrite.c', 'history.c', 'usage.c', 'float_tags.c', 'pieces.c', 'signature.c', 'views.c')
