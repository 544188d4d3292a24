"""Prints where this Python is, whether it has pytest, and the folders that it imports a project's own code from."""

import json
import os
import sys
from importlib.util import find_spec

roots = list(sys.path)
# setuptools and the editables library can also map each package to its folder, with a finder of their own.
for finder in sys.meta_path:
    module = sys.modules.get(finder.__module__)
    for mapping in (getattr(module, "MAPPING", {}), getattr(finder, "_redirections", {})):
        for name, place in mapping.items():
            package = os.path.dirname(place) if place.endswith("__init__.py") else place
            for _ in name.split("."):
                package = os.path.dirname(package)
            roots.append(package)

library = os.path.dirname(os.__file__)
own = [root for root in roots if os.path.isabs(root) and "site-packages" not in root and not root.startswith(library)]
answer = {"executable": sys.executable, "has_pytest": find_spec("pytest") is not None, "roots": own}
print("kinglet-interpreter", json.dumps(answer))
