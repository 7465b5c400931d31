module_folder = get_option('libdir') / 'fpcompare'
configure_file(output: 'folder.h', configuration: {'MODULE_FOLDER': '"@0@"'.format(module_folder)})

# Intel's and Cray's MPI have MPICH's binary interface.
mpi_modules = []
foreach family, package : {'openmpi': 'ompi-c', 'mpich': 'mpich'}
  mpi = dependency(package, required: false, include_type: 'system')
  if mpi.found()
    mpi_modules += shared_module(family, 'module.c', name_prefix: '', dependencies: mpi,
      install: true, install_dir: module_folder)
  endif
endforeach
