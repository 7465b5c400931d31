sources += files('placement.c', 'scale.c', 
  'trial.c', 'sampling.c', 'lab.c', 'size.c', 'side.c', 'collect.c', 'study.c', 'run.c', 'finish.c',
  'reference.c', 'settling.c', 'absorption.c', 'precision_loops.c', 'watch.c', 'nonfinite.c', 'printed.c', 'own_error.c', 'case_subject.c',
  'recording_subject.c', 'program_facts.c')
