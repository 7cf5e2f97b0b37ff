"""The leader's learners and its process.

`CATALOGUE` has every learner by name, with its class and settings. Its entries are written in
`bandit/__init__.py` and `mdp/__init__.py`, and `leader/README.md` shows them as a table.
"""

from unspoken_leader import bandit, mdp
from unspoken_learning.catalogue import Catalogue

CATALOGUE = Catalogue(bandit.ALGORITHMS, mdp.ALGORITHMS)
