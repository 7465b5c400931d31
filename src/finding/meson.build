foundation_sources += files('consequences.c', 'finding.c')
