- id: firn-lint
  name: firn lint
  description: Checks Iglu schemas and their evolution.
  entry: packaging/pre-commit-hook
  language: script
  files: (^|/)jsonschema/[0-9][^/]*$
  require_serial: true
