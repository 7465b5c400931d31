sources += files('collect.c', 'runner.c', 'side_result.c', 'side_spec.c')
