sources += files('case_subject.c', 'hidden_floats.c', 'lower.c', 'recording_subject.c', 'size.c')
