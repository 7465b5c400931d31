sources += files('amrex.c', 'amrex_multifab.c', 'amrex_particles.c', 'ascii.c', 'dtype.c', 'format.c', 'hdf5.c',
  'json.c', 'json_index.c', 'netcdf.c', 'npy.c', 'npz.c', 'raw.c', 'safetensors.c', 'table.c', 'vtk_array.c',
  'vtk_cells.c', 'vtk_grid.c', 'vtk_legacy.c', 'vtk_xml.c', 'xdmf.c', 'xml.c', 'zarr.c', 'zarr_array.c',
  'zarr_layout.c')
