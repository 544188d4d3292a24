host: openai://127.0.0.1:18765
model: one
ctx: 8192
params:
  top_p: 0.9
vars:
  note: a value: with # this
