"""The follower's process in a local run."""

from unspoken_follower import CATALOGUE
from unspoken_learning.serving import serve_supervised

serve_supervised(CATALOGUE)
