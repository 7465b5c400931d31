reference_sources = files('error.c', 'intervals.c')
subdir('ptx')
subdir('number')
subdir('check')
subdir('exec')

# clang's sanitised build also serves the fuzzers, which follow these counters through all that links this.
fuzzing = cc.get_id() == 'clang' and get_option('b_sanitize').contains('address')
counters = declare_dependency(compile_args: fuzzing ? '-fsanitize-coverage=inline-8bit-counters,pc-table' : [])
# Two faults of clang's sanitisers are mended by code that everything links.
sanitiser_fixes = []
if cc.get_id() == 'clang' and get_option('b_sanitize').contains('undefined')
  sanitiser_fixes += declare_dependency(link_args: '-Wl,--wrap=__ubsan_handle_pointer_overflow',
    link_with: static_library('null_plus_zero', '../tests/sanitisers/null_plus_zero.c'))
endif
if fuzzing and cc.version().version_compare('<18')
  sanitiser_fixes += declare_dependency(link_args: '-Wl,--undefined=guard_forks',
    link_with: static_library('guard_forks', '../tests/sanitisers/guard_forks.c'))
endif

reference_needs = [glib, mpfr, openmp, libm, counters, sanitiser_fixes]
# Its users get only the public headers. The tests of single parts also get the private ones.
reference_parts = declare_dependency(include_directories: '.')
reference = declare_dependency(
  link_with: static_library('reference', reference_sources, include_directories: 'include',
    dependencies: reference_needs),
  include_directories: 'include',
  dependencies: reference_needs)
