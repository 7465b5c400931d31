sources += files('absorption.c', 'precision_loops.c', 'reference.c', 'settling.c')
