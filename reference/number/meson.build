reference_sources += files('absorption.c', 'approximate.c', 'double_double.c', 'elementary.c', 'format.c', 'interpolation_tables.c',
  'multiple_avx512.c', 'multiple_scalar.c', 'mathlib.c', 'multiple.c',
  'native.c', 'operation.c', 'prelude.c', 'rounding.c', 'special.c', 'wide.c')
