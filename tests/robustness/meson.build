if is_variable('weft_command')
  sanitized = get_option('b_sanitize') != 'none'
  executable('weft-failing', 'failing_allocator.c', cli_main,
    # A sanitizer allocates before it is ready to check anything.
    c_args: ['-fno-builtin', sanitized ? ['-DSANITIZED', '-fno-sanitize=all'] : []],
    link_args: '-Wl,--wrap=json_tokener_parse_ex,--wrap=tep_parse_format,--wrap=pthread_getattr_np',
    dependencies: commands)
endif
