reference_sources += files(
  'machine.c', 'module.c', 'global_memory.c', 'transfer.c', 'undo.c',
  'launch.c', 'batch.c', 'interpret.c', 'schedule.c', 'sync.c', 'integer.c', 'collective.c',
  'region.c', 'address.c', 'memory.c', 'atomic.c', 'atomic_flush.c', 'atomic_log.c', 'turn.c', 'unwritten.c', 'packing.c', 'print.c', 'heap.c')
