foundation_sources += files('finding.c')
