# Like the stand-in for libcudart, it needs the toolkit's headers. CUPTI is found when it runs.
if cuda_headers == ''
  subdir_done()
endif

digest_ptx = custom_target('digest_ptx', input: 'digest.ptx', output: 'digest_ptx.c', capture: true,
  command: [find_program('../program/embed.py'), 'digest_ptx', '@INPUT@'])
stand_in += shared_module('injection', digest_ptx, 'calls.c', 'channel.c', 'graphs.c', 'inspect.c', 'launch.c',
  'nodes.c', 'subscribe.c', include_directories: '..', c_args: ['-isystem', cuda_headers],
  link_args: '-Wl,-z,nodelete', dependencies: [dependency('threads'), libdl], kwargs: stand_in_options)
