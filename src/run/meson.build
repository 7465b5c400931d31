sources += files('placement.c', 'scale.c', 
  'trial.c', 'sampling.c', 'lab.c', 'size.c', 'side.c', 'collect.c', 'study.c', 'run.c', 'finish.c',
  'reference.c', 'settling.c', 'absorption.c', 'precision_loops.c', 'watch.c', 'nonfinite.c', 'printed.c', 'own_error.c', 'case_subject.c',
  'recording_subject.c', 'program_facts.c')
sources += files(
  '../recording/recording.c', '../recording/recorder.c', '../recording/feedback.c', '../recording/thinning.c', '../recording/last_reads.c', '../recording/sources.c',
  '../recording/write.c', '../recording/read.c', '../recording/decode.c', '../recording/validate.c')
sources += files(
  '../infer/rewrite.c', '../infer/history.c', '../infer/usage.c', '../infer/float_tags.c', '../infer/pieces.c', '../infer/signature.c', '../infer/views.c')
