sources += files(
  'recording.c', 'recorder.c', 'feedback.c', 'thinning.c', 'last_reads.c', 'sources.c',
  'launch_log.c', 'launch_logger.c',
  'write.c', 'read.c', 'decode.c', 'validate.c')
