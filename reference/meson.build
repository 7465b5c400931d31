reference_sources = []
subdir('decode')
subdir('check')
subdir('exec')

# Its users get only the public header.
reference = declare_dependency(
  link_with: static_library('reference', reference_sources, include_directories: 'include', dependencies: foundation),
  include_directories: 'include',
  dependencies: foundation)
