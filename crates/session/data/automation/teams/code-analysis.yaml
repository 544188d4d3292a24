# A worker may also have depends_on, with the names of those that must finish first.
workers:
  - name: structure
    host: localhost:11434
    model: qwen2.5-coder:1.5b
    script: team-tree-worker.txt
  - name: search
    host: localhost:11434
    model: qwen2.5-coder:1.5b
    script: team-search-worker.txt
  - name: links
    host: localhost:11434
    model: qwen2.5-coder:1.5b
    script: team-map-worker.txt
