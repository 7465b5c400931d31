sources += files('bind.c', 'build.c', 'cache.c', 'compile.c', 'cuda_math.c', 'debug_types.c',
  'declarations.c', 'diagnose.c', 'fit.c', 'flags.c', 'headers.c', 'inputs.c', 'nvcc.c', 'probe.c',
  'ptx_source.c', 'ptxas.c', 'rewrite.c', 'scratch.c', 'starter.c', 'survey.c', 'toolkit.c', 'types.c', 'unit.c')
