- id: kinglet-fix
  name: Mend what the linters and type checkers report
  description: Runs `kinglet fix --checks` on the staged files, with the edits that need no model.
  entry: kinglet fix --checks --no-model --yes
  language: system
  types_or: [python, javascript, jsx, ts, tsx, rust, go]
  require_serial: true
