sources += files('bind.c', 'build.c', 'cache.c', 'cached.c', 'compile.c', 'declarations.c', 'diagnose.c',
  'inputs.c', 'probe.c', 'ptx_source.c', 'rewrite.c', 'scratch.c', 'starter.c', 'survey.c', 'toolkit.c', 'types.c', 'unit.c')
