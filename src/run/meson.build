sources += files(
  'record.c', 'trial.c', 'sampling.c', 'lab.c', 'size.c', 'simulate.c', 'on_gpu.c', 'study.c', 'run.c', 'finish.c',
  'defects.c', 'recheck.c', 'reference.c', 'envelope.c', 'watch.c', 'nonfinite.c', 'verdict.c')
