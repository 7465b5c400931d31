reference_sources = files('error.c', 'intervals.c')
subdir('ptx')
subdir('number')
subdir('check')
subdir('exec')

reference_needs = [glib, mpfr, openmp, libm]
reference = declare_dependency(
  link_with: static_library('reference', reference_sources, dependencies: reference_needs),
  include_directories: '.',
  dependencies: reference_needs)
