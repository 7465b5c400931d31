sources += files('finish.c', 'printed.c', 'program_facts.c', 'run.c', 'scale.c')
