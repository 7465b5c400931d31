# Intel's and Cray's MPI have MPICH's binary interface.
mpi_modules = []
foreach family, package : {'openmpi': 'ompi-c', 'mpich': 'mpich'}
  mpi = dependency(package, required: false, include_type: 'system')
  if mpi.found()
    mpi_modules += shared_module(family, 'module.c', name_prefix: '', dependencies: mpi,
      install: true, install_dir: stand_in_folder)
  endif
endforeach
