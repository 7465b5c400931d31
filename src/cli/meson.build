sources += files('cases.c', 'checks.c', 'cli.c', 'diff.c', 'explain.c', 'help.c', 'hist.c', 'init.c', 'list.c',
  'options.c', 'report.c', 'request.c', 'results.c', 'run.c', 'source.c', 'ulp.c')
