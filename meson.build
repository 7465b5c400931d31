project('fpcompare', 'c',
  version: '0.1.0',
  meson_version: '>=0.61',
  default_options: ['c_std=c17', 'warning_level=2', 'buildtype=release'])

cc = meson.get_compiler('c')
# Contraction would change the very bits that the CPU side is there to pin down.
add_project_arguments('-Wconversion', '-Wshadow', '-ffp-contract=off', '-fno-math-errno',
  '-fno-trapping-math', '-D_GNU_SOURCE',
  '-DFPCOMPARE_VERSION="@0@"'.format(meson.project_version()), language: 'c')

gathers_resolvers = cc.get_id() == 'gcc' and cc.get_linker_id() == 'ld.bfd'
if gathers_resolvers
  add_project_arguments('-ffunction-sections', language: 'c')
endif

glib = dependency('glib-2.0', version: '>=2.68', include_type: 'system')
mpfr = [dependency('mpfr', version: '>=4.1', include_type: 'system'), dependency('gmp', include_type: 'system')]
hdf5 = dependency('hdf5', version: '>=1.10.5', language: 'c', include_type: 'system')
lua = dependency('lua5.4', 'lua-5.4', 'lua', version: '>=5.4', include_type: 'system')
json = dependency('json-c', version: '>=0.15', include_type: 'system')
deflate = dependency('libdeflate', include_type: 'system')
dwarf = [dependency('libdw', include_type: 'system'), dependency('libelf', include_type: 'system')]
unpackers = [dependency('libzstd', include_type: 'system'), dependency('liblz4', include_type: 'system')]
openmp = dependency('openmp')
libm = cc.find_library('m')
libdl = cc.find_library('dl', required: false)
librt = cc.find_library('rt', required: false)
demangler = cc.find_library('stdc++')

# The stand-in for libcudart and the other libraries are installed in this folder, which fpcompare finds from its own.
stand_in_folder = get_option('libdir') / 'fpcompare'
from_bindir = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'), get_option('prefix') / stand_in_folder, check: true)

subdir('tests/sanitisers')

# A folder includes headers only from those before it, here and in src/meson.build. The executor builds on these four.
foundation_sources = []
subdir('src/base')
subdir('src/number')
subdir('src/ptx')
subdir('src/finding')
foundation_needs = [glib, mpfr, openmp, libm, counters, sanitiser_fixes]
foundation = declare_dependency(
  link_with: static_library('foundation', foundation_sources, include_directories: 'src', dependencies: foundation_needs),
  include_directories: 'src',
  dependencies: foundation_needs)

subdir('reference')
subdir('kernels')
subdir('src')

fpcompare = executable('fpcompare', 'src/main.c', dependencies: core, link_depends: [mpi_modules, stand_in],
  link_args: gathers_resolvers ? ['-T', meson.current_source_dir() / 'src/resolvers.ld'] : [], install: true)

subdir('man')
subdir('completions')
subdir('tests')
