sources += files('atomics.c', 'calls.c', 'code.c', 'device.c', 'floats.c', 'flow.c', 'layout.c', 'memory.c', 'moves.c',
  'occupancy.c', 'printer.c', 'random.c', 'registers.c', 'rewrite.c')

# nvcc compiles operations.cu at run time, with these headers in it.
operations = files('operations.cu', 'tails.h', 'updates.cuh')
foreach name : ['pair_arithmetic.h', 'pair_elementary.h', 'pair_special.h', 'pair_functions.def', 'rounding_constant.h']
  operations += files('../number/pair' / name)
endforeach
sources += custom_target('pair_operations', input: operations, output: 'pair_operations.c',
  command: [find_program('embed.py'), '@OUTPUT@', '@INPUT@'])
