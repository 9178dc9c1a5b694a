unit_tests += ['test_findings', 'test_history']
