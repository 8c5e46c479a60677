"""What the benchmarks share."""

import os
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cairn"
CAIRN = os.environ.get("CAIRN") or str(Path(__file__).parents[2] / "build/release/bin/cairn")
DROP_INS = Path(CAIRN).parents[1] / "libexec/cairn"
