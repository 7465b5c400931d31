sources += files('record.c', 'kernel.c', 'explanation.c')
sources += files('defects.c', 'listing.c', 'statement.c')
