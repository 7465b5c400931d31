# clang's sanitised build also serves the fuzzers, which follow these counters through all that links this.
fuzzing = cc.get_id() == 'clang' and get_option('b_sanitize').contains('address')
counters = declare_dependency(compile_args: fuzzing ? '-fsanitize-coverage=inline-8bit-counters,pc-table' : [])
# Two faults of clang's sanitisers are mended by code that everything links.
sanitiser_fixes = []
if cc.get_id() == 'clang' and get_option('b_sanitize').contains('undefined')
  sanitiser_fixes += declare_dependency(link_args: '-Wl,--wrap=__ubsan_handle_pointer_overflow',
    link_with: static_library('null_plus_zero', 'null_plus_zero.c'))
endif
if fuzzing and cc.version().version_compare('<18')
  sanitiser_fixes += declare_dependency(link_args: '-Wl,--undefined=guard_forks',
    link_with: static_library('guard_forks', 'guard_forks.c'))
endif
