# The layers, lowest first. A folder includes only those before it.
foreach layer : [
  'base', 'io', 'model', 'decode', 'source', 'merge', 'kernel', 'filter', 'table', 'engine', 'sync',
  'symbol', 'analysis', 'export', 'view', 'plugin',
]
  subdir(layer)
endforeach
