# These use the tools of the active environment, so they agree with .ci/run.
repos:
  - repo: local
    hooks:
      - {id: ruff-check, name: ruff check, entry: ruff check --fix, language: system, types: [python]}
      - {id: ruff-format, name: ruff format, entry: ruff format, language: system, types: [python]}
      - {id: mypy, name: mypy, entry: mypy, language: system, files: ^reidkit/, pass_filenames: false}
      - {id: imports, name: import order, entry: lint-imports, language: system, files: ^reidkit/, pass_filenames: false}
