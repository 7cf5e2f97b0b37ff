"""The leader's process in a local run."""

from unspoken_leader import CATALOGUE
from unspoken_learning.serving import serve_supervised

serve_supervised(CATALOGUE)
