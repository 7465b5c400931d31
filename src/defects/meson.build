sources += files('recheck.c', 'orders.c', 'leftovers.c', 'unoptimised.c', 'limits.c', 'causes.c')
