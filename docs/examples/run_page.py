"""Run the Python blocks of a Markdown page in order, as in `python examples/run_page.py PAGE`."""

import re
import sys
from pathlib import Path


def run_page(path):
    """Returns the names that they defined."""
    blocks = re.findall(r"(?ms)^```python\n(.*?)^```", Path(path).read_text(encoding="utf-8"))
    names = {"__name__": "__main__"}
    exec(compile("\n".join(blocks), str(path), "exec"), names)
    return names


if __name__ == "__main__":
    run_page(sys.argv[1])
