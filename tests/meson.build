cmocka = dependency('cmocka', include_type: 'system')
fs = import('fs')

# The toolkit that ./dev installs on a machine without one.
with_nvcc = environment()
with_nvcc.append('PATH', meson.project_source_root() / '.cuda/toolkit/bin')

# Each line of units.txt names a cmocka program, unit/NAME.c.
foreach name : fs.read('units.txt').split()
  test(name, executable('test_' + name, 'unit' / name + '.c', dependencies: [core, cmocka]),
    suite: 'unit', env: with_nvcc, workdir: meson.project_source_root(), timeout: 300)
endforeach

# The python3 on PATH may be one that lacks the system's modules.
python = disabler()
foreach candidate : ['python3', '/usr/bin/python3']
  found = import('python').find_installation(candidate, modules: ['pytest', 'xdist', 'h5py', 'numpy', 'mpmath'],
    required: false)
  if found.found() and is_disabler(python)
    python = found
  endif
endforeach
if is_disabler(python)
  warning('The command-line tests are left out: they need python3 with pytest, xdist, h5py, numpy and mpmath.')
endif

test('cli', python,
  args: ['-m', 'pytest', '-q', '-n', 'auto', '--dist', 'loadfile', '-p', 'no:cacheprovider', meson.current_source_dir() / 'cli'],
  env: {'FPCOMPARE': fpcompare.full_path(), 'PYTHONDONTWRITEBYTECODE': '1'}, depends: fpcompare,
  suite: 'cli', timeout: 3600)

benchmark('arithmetic',
  executable('bench_arithmetic', 'bench/arithmetic.c', dependencies: reference, build_by_default: false))

executable('hand_port', 'bench/hand_port.c', dependencies: reference, build_by_default: false)

# Never built here: this gives clang-tidy their flags. docs/testing.md has their commands.
static_library('fuzz', 'fuzz/chunk.c', 'fuzz/executor.c', 'fuzz/ptx.c', 'fuzz/text_number.c', 'fuzz/tsan_glib.c',
  dependencies: core, build_by_default: false)
