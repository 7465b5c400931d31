sources += files('client.c', 'debug_info.c', 'fatbin.c', 'kept.c', 'leader.c', 'link.c', 'lower.c', 'module.c',
  'process.c', 'recompile.c', 'serve.c', 'serve_code.c', 'session.c', 'source_names.c', 'sources.c',
  'stand_in.c', 'steps.c', 'user_file.c', 'wrapper.c')
sources += custom_target('texture_unit', input: ['../runtime/texture.h', 'texture_unit.cu'], output: 'texture_unit.c',
  capture: true, command: [find_program('embed.py'), 'texture_unit_source', '@INPUT@'])
sources += configure_file(output: 'stand_in_folder.h',
  configuration: {'STAND_IN_FROM_BINDIR': '"@0@"'.format(from_bindir.stdout().strip())})
