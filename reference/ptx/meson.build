reference_sources += files(
  'lex.c', 'module.c', 'parser.c', 'parse_constant.c', 'parse_declaration.c', 'padding.c', 'parse.c',
  'decoder.c', 'decode.c', 'decode_compare.c', 'decode_control.c', 'decode_float.c', 'decode_integer.c',
  'decode_memory.c', 'decode_move.c', 'decode_sync.c', 'decode_async.c', 'decode_video.c', 'depot.c',
  'fuse.c', 'simplify.c', 'trace.c', 'idioms.c', 'slots.c', 'link.c', 'phases.c', 'program.c')
