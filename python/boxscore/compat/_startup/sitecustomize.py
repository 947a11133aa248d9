"""Register every drop-in as Python starts, then run the `sitecustomize` that this one hides.

A command may start a Python of any version, so this file keeps to syntax that all of them read.
"""

import os
import sys

if __name__ == "sitecustomize":
    if sys.version_info >= (3, 10):  # noqa: UP036
        from boxscore_finder import DROP_INS, DropInFinder  # type: ignore[import-not-found]

        sys.meta_path.insert(0, DropInFinder(DROP_INS))

    sys.path.remove(os.path.dirname(__file__))
    this_module = sys.modules.pop(__name__)  # Python 2 would empty a module that nothing holds.
    __import__(__name__)  # If there is no other, Python ignores the ImportError.
