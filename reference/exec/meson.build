reference_sources += files(
  # A machine and its memory.
  'machine.c', 'module.c', 'fetch.c', 'global_memory.c', 'transfer.c', 'undo.c', 'region.c',
  # Which threads run when.
  'launch.c', 'visit.c', 'grid.c', 'dispatch.c', 'batch.c', 'reporting.c',
  'schedule.c', 'turns.c', 'relay.c', 'watchdog.c', 'sync.c',
  # The instructions.
  'interpret.c', 'branch.c', 'integer.c', 'collective.c', 'address.c', 'memory.c', 'atomic.c', 'atomic_flush.c', 'atomic_log.c',
  'known_spans.c', 'packing.c', 'lane_mask.c', 'print.c', 'heap.c',
  # The checks.
  'races.c', 'divergence.c', 'definedness.c', 'memory_definedness.c', 'conversion.c', 'footprint.c')
