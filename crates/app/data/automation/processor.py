"""A processor: it reads a reply, and prints lines.

key=value          a value for `/var set NAME key`, and for {{key}} in an action
ACTION: /command   offered to the user
ALERT: text        a warning
BLOCK: reason      as a hook, cancels the command
FAIL: reason       in an agent or a gate, rejects the reply
"""

import sys

print(f"words={len(sys.stdin.read().split())}")
