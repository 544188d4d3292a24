model:
  provider: openai_compatible
  name: one
  base_url: http://127.0.0.1:18765/v1
  api_key: ''
  temperature: 0.3
  temperature_precise: 0.1
  context_length: 16384
shell:
  confirmation: always
files:
  confirmation: auto
  backup: true
workspace:
  auto_scan: true
  ignore_dirs:
  - .git
  - venv
  - .venv
  - __pycache__
  - node_modules
  - .next
  - dist
  - build
  - .cache
  - .mypy_cache
  - .pytest_cache
  - coverage
  - .tox
  ignore_extensions:
  - .pyc
  - .pyo
  - .pyd
  - .so
  - .dll
  - .exe
  - .jpg
  - .jpeg
  - .png
  - .gif
  - .svg
  - .ico
  - .mp4
  - .mp3
  - .zip
  - .tar
  - .gz
  - .lock
  max_file_size_kb: 200
  max_context_files: 30
search:
  max_results: 7
  timeout_seconds: 10
memory:
  enabled: true
  max_history: 50
knowledge:
  embedding_model: text-embedding-nomic-embed-text-v1.5
vision:
  model: ''
mcp:
  servers:
    docs:
      command: npx
      args: ["-y", "docs-mcp"]
      env: {LEVEL: 2}
hooks:
  PostToolUse:
  - matcher: edit_file
    command: echo edited
devmode:
  profile: balanced
  judge_model: ''
