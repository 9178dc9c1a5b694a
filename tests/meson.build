subdir('support')

test_environment = {
  'WEFT_BUILD': meson.project_build_root(),
  'XDG_CACHE_HOME': meson.current_build_dir() / 'cache',
  # Some tests ask for more memory than there can be.
  'ASAN_OPTIONS': 'allocator_may_return_null=1',
  'TSAN_OPTIONS': 'allocator_may_return_null=1',
}

test_programs = []
foreach area : [
  'base', 'table', 'plugins',
  'reading', 'metadata', 'sync', 'kernel', 'history', 'filter', 'examples', 'python', 'rtems',
  'live', 'convert', 'export', 'view', 'why', 'robustness', 'damage', 'cli', 'stock',
]
  # Set by the area: NAME for each cmocka program NAME.c, and the files and libraries they share.
  unit_tests = []
  test_helpers = []
  test_dependencies = []
  subdir(area)

  foreach name : unit_tests
    program = executable(f'@area@-@name@', area / name + '.c', test_helpers,
      dependencies: [test_support, test_dependencies],
      build_by_default: false)
    test(name, program, suite: area, env: test_environment, timeout: 300)
    test_programs += program
  endforeach
endforeach
alias_target('unit-tests', static_weft, test_programs)

subdir('fuzz')
