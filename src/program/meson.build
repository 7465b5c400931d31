sources += files('children.c', 'client.c', 'debug_info.c', 'fatbin.c', 'kept.c', 'leader.c', 'link.c',
  'lower.c', 'lower_children.c', 'lower_textures.c', 'module.c',
  'process.c', 'recompile.c', 'serve.c', 'serve_code.c', 'session.c', 'source_names.c', 'sources.c',
  'stand_in.c', 'steps.c', 'user_file.c', 'wrapper.c')
foreach name, headers : {'texture_unit': ['../runtime/texture.h'], 'device_runtime': ['child_queue.h'], 'small_floats': []}
  sources += custom_target(name, input: [headers, name + '.cu'], output: name + '.c', capture: true,
    command: [find_program('embed.py'), name + '_source', '@INPUT@'])
endforeach
