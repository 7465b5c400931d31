sources += files('wording.c')
sources += files('advice.c', 'causes.c', 'explanation.c', 'nonfinite.c', 'position.c')
sources += files('verdict.c')
sources += files('reference_facts.c')
