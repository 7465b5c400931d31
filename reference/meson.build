reference_sources = files('error.c', 'intervals.c')
subdir('ptx')
subdir('number')
subdir('check')
subdir('exec')

# clang's sanitised build also serves the fuzzers, which follow these counters through all that links this.
fuzzing = cc.get_id() == 'clang' and get_option('b_sanitize').contains('address')
counters = declare_dependency(compile_args: fuzzing ? '-fsanitize-coverage=inline-8bit-counters,pc-table' : [])
# Its check of pointer arithmetic lets NULL + 0 pass.
null_plus_zero = []
if cc.get_id() == 'clang' and get_option('b_sanitize').contains('undefined')
  null_plus_zero = declare_dependency(link_args: '-Wl,--wrap=__ubsan_handle_pointer_overflow',
    link_with: static_library('null_plus_zero', '../tests/ubsan/null_plus_zero.c'))
endif

reference_needs = [glib, mpfr, openmp, libm, counters, null_plus_zero]
# Its users get only the public headers. The tests of single parts also get the private ones.
reference_parts = declare_dependency(include_directories: '.')
reference = declare_dependency(
  link_with: static_library('reference', reference_sources, include_directories: 'include',
    dependencies: reference_needs),
  include_directories: 'include',
  dependencies: reference_needs)
