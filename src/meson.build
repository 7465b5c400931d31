sources = []
subdir('base')
subdir('stats')
subdir('io')
subdir('trace')
subdir('case')
subdir('compile')
subdir('device')
subdir('pairs')
subdir('replay')
subdir('runtime')
subdir('injection')
subdir('program')
subdir('watch')
subdir('recording')
subdir('parting')
subdir('infer')
subdir('result')
subdir('budget')
subdir('run')
subdir('defects')
subdir('judge')
subdir('explain')
subdir('wording')
subdir('dump')
subdir('diff')
subdir('report')
subdir('cli')

core_needs = [reference, hdf5, lua, json, deflate, format_libraries, dwarf, unpackers, libdl, librt, demangler]
core = declare_dependency(
  link_with: static_library('core', sources, dependencies: core_needs),
  include_directories: '.',
  dependencies: core_needs)
