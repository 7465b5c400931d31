cmocka = dependency('cmocka', include_type: 'system')
fs = import('fs')

# The toolkit that ./dev installs on a machine without one.
with_nvcc = environment()
with_nvcc.append('PATH', meson.project_source_root() / '.cuda/toolkit/bin')

# Each line of units.txt names a cmocka program, unit/NAME.c.
foreach name : fs.read('units.txt').split()
  # Unless told not to, Meson has calloc fill its memory, of which the executor's test reserves gigabytes.
  environment = with_nvcc
  if name == 'executor'
    environment = {'MALLOC_PERTURB_': '0'}
  endif
  test(name, executable('test_' + name, 'unit' / name + '.c', dependencies: [core, cmocka]),
    suite: 'unit', env: environment, workdir: meson.project_source_root(), timeout: 300)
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

# The tests of one file stay in one process, since they share its slow fixtures.
test('cli', python,
  args: ['-m', 'pytest', '-q', '-rsfE', '-n', 'auto', '--dist', 'loadfile', '-p', 'no:cacheprovider',
    meson.current_source_dir() / 'cli'],
  env: {'FPCOMPARE': fpcompare.full_path(), 'PYTHONDONTWRITEBYTECODE': '1'}, depends: fpcompare,
  suite: 'cli', timeout: 3600, priority: 1)

benchmark('arithmetic',
  executable('bench_arithmetic', 'bench/arithmetic.c', dependencies: foundation, build_by_default: false))

executable('hand_port', 'bench/hand_port.c', dependencies: foundation, build_by_default: false)

# Each file fuzz/NAME.c is a target for libFuzzer. In other builds it is listed only to give clang-tidy its flags.
foreach source : run_command('sh', '-c', 'cd "$0" && ls fuzz/*.c', meson.current_source_dir(), check: true).stdout().split()
  name = fs.stem(source)
  fuzzer = executable('fuzz_' + name, source, dependencies: core, link_args: '-fsanitize=fuzzer',
    build_by_default: fuzzing)
  if fuzzing
    test('fuzz_' + name, find_program('fuzz/run'), args: [fuzzer, name], suite: 'fuzz', timeout: 120)
  endif
endforeach

shared_module('tsan_glib', 'sanitisers/glib_locks.c', dependencies: glib, build_by_default: false)
