# The layers, lowest first. A folder includes only those before it.
foreach layer : [
  'base', 'io', 'model', 'decode', 'trace', 'format', 'kernel', 'history', 'filter', 'table', 'engine', 'sync',
  'symbol', 'record', 'analysis', 'export', 'view', 'plugin',
]
  subdir(layer)
endforeach
