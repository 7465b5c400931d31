reference_sources += files(
  # Statements to instructions.
  'fuse.c', 'fuse_analysis.c', 'modifiers.c', 'operands.c', 'emit.c', 'depot.c', 'decode.c', 'decode_async.c', 'decode_compare.c',
  'decode_control.c', 'decode_float.c', 'decode_integer.c', 'decode_memory.c', 'decode_move.c', 'decode_sync.c',
  'decode_video.c', 'fragment.c', 'decode_matrix.c', 'decode_matrix_memory.c',
  # Instructions to a program.
  'simplify.c', 'unused_returns.c', 'trace.c', 'dataflow.c', 'polls.c', 'updates.c', 'idioms.c', 'counted_loops.c',
  'struct_copies.c', 'rounding_idioms.c', 'slots.c', 'link.c',
  'phases.c', 'shared_addresses.c', 'flow.c', 'program.c', 'describe.c')
