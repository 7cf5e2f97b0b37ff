"""Where the benchmarks' inputs are."""

import os
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
SUITE_FOLDER = HERE / "suite"
"""Ten scenarios. `reference.csv` has the regret that separate implementations reach on them."""
PEERS_FOLDER = HERE / "peers"
"""A script for each peer, which `uv run --script` installs. Its last line of output is JSON."""
DATA_FOLDER = Path(os.environ.get("UNSPOKEN_SHARED", HERE.parents[1] / "shared")).resolve() / "data"
"""Other people's measurements. They are not part of the project, so the folder may be absent."""
