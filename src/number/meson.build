foundation_sources += files('absorption.c', 'approximate.c', 'double_double.c', 'elementary.c',
  'interpolation_tables.c', 'mathlib.c', 'multiple.c', 'multiple_avx512.c', 'multiple_scalar.c', 'native.c',
  'operation.c', 'prelude.c', 'rounding.c', 'special.c', 'wide.c')
