"""Redraws demo.png, which is two of the demo's own figures side by side.

python docs/figures/demo.py
"""

import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

with tempfile.TemporaryDirectory() as folder:
    demo = ["unspoken", "run", "--seed", "1", "--out", folder]
    subprocess.run([sys.executable, "-m", *demo], check=True)
    left, right = (Image.open(f"{folder}/figures/{name}.png") for name in ("regret", "best-action"))
    gap = left.width // 20
    both = Image.new("RGB", (left.width + gap + right.width, left.height), "white")
    both.paste(left)
    both.paste(right, (left.width + gap, 0))
    both.quantize(128).save(Path(__file__).with_suffix(".png"), optimize=True)
