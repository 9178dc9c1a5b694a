unit_tests += ['test_perf']
