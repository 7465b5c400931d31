sources += files(
  'recording.c', 'recorder.c', 'feedback.c', 'thinning.c', 'last_reads.c', 'sources.c',
  'write.c', 'read.c', 'decode.c', 'validate.c')
