sources += files('arguments.c', 'arrays.c', 'case.c', 'data_type.c', 'dataset.c', 'files.c', 'first_values.c', 'ops.c', 'plan.c', 'sandbox.c', 'setup.c', 'share_out.c', 'struct_type.c', 'values.c')
sources += custom_target('built_in_files', input: kernels, output: 'built_in_files.c',
  command: [find_program('embed.py'), '@OUTPUT@', '@INPUT@'])
