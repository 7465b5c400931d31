foundation_sources += files('lex.c', 'module.c', 'parser.c', 'parse.c', 'parse_constant.c', 'parse_declaration.c',
  'parse_operand.c')
