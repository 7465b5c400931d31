# The stand-in for libcudart is written to the headers of the toolkit that fpcompare would use, and is left
# out where there is none.
fs = import('fs')
nvcc_roots = run_command('sh', '-c', '''
  nvcc=$(command -v "${FPCOMPARE_NVCC:-nvcc}") && dirname "$(dirname "$(readlink -f "$nvcc")")"
  printf '%s\n' "$CUDA_HOME" "$CUDA_PATH" /usr/local/cuda''', check: true).stdout().split('\n')
cuda_headers = ''
foreach root : nvcc_roots + [meson.project_source_root() / '.cuda/toolkit']
  foreach folder : ['include', 'targets' / host_machine.cpu_family() + '-linux/include']
    if cuda_headers == '' and root != '' and fs.exists(root / folder / 'cuda_runtime_api.h')
      cuda_headers = root / folder
    endif
  endforeach
endforeach

stand_in = []
if cuda_headers == ''
  warning('CUDA\'s headers were not found, so this build cannot run whole programs.')
  subdir_done()
endif

cuda_major = cc.get_define('CUDART_VERSION', prefix: '#include <cuda_runtime_api.h>',
  args: '-I' + cuda_headers).to_int() / 1000
cudart_name = 'libcudart.so.@0@'.format(cuda_major)
generated = custom_target('entries', output: ['entries.def', 'own_names.h', 'error_names.def', 'driver.def'],
  input: 'generate.py',
  command: [import('python').find_installation(), '@INPUT@', cuda_headers, '@OUTDIR@', cc.cmd_array()])

# A sanitiser's runtime must not enter the user's process either. Programs ask for the runtime's functions
# under a symbol version that is its file name.
stand_in_options = {
  'gnu_symbol_visibility': 'hidden',
  'override_options': ['b_sanitize=none'],
  'name_prefix': '',
  'install': true,
  'install_dir': stand_in_folder,
}
cudart = shared_module('cudart', generated,
  'allocations.c', 'capture.c', 'condition.c', 'gate.c', 'connection.c', 'copy.c', 'device.c', 'entry.c', 'errors.c', 'graph.c',
  'graph_nodes.c', 'hints.c', 'kernel.c', 'memory.c', 'mirror.c', 'registry.c', 'site.c', 'stream.c',
  'texture.c', 'watch.c', 'work.c',
  c_args: ['-isystem', cuda_headers, '-Wno-unused-parameter', '-Wno-deprecated-declarations'],
  link_args: ['-Wl,-soname,' + cudart_name, '-Wl,--default-symver', '-Wl,-z,nodelete'],
  dependencies: [dependency('threads'), libdl], kwargs: stand_in_options)
stand_in = [cudart, shared_module('driver', generated, 'driver.c', link_args: '-Wl,-soname,libcuda.so.1',
  kwargs: stand_in_options)]
