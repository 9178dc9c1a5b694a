unit_tests += ['test_dat', 'test_perf', 'test_text']
test_dependencies += declare_dependency(
  compile_args: '-DSEED_FOLDER="@0@/../fuzz/seeds"'.format(meson.current_source_dir()))
