sources += files('recheck.c', 'orders.c', 'leftovers.c', 'unoptimised.c', 'limits.c', 'stream_order.c',
  'streams.c', 'causes.c')
