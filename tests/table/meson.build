unit_tests += ['histogram', 'stored', 'table', 'tally']
test_helpers += files('rows.c')
