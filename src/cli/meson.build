sources += files('cases.c', 'checks.c', 'cli.c', 'diff.c', 'exec.c', 'explain.c', 'help.c', 'hist.c', 'init.c',
  'list.c', 'nvcc.c', 'options.c', 'parting.c', 'program.c',
  'record.c', 'recordings.c', 'report.c', 'request.c', 'results.c', 'run.c', 'source.c', 'ulp.c')
