sources += files('array_figures.c', 'curve_figure.c', 'diff_page.c', 'figure.c', 'histogram_figure.c', 'html.c',
  'kernel_figure.c', 'map_figure.c', 'page.c', 'parting_page.c', 'run_page.c', 'source_view.c', 'transcript.c')
foreach name, file : {'page_style': 'page.css', 'page_script': 'page.js'}
  sources += custom_target(name, input: file, output: name + '.c', capture: true,
    command: [find_program('../program/embed.py'), name, '@INPUT@'])
endforeach
