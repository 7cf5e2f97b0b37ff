"""The leader's learners and its process."""

from unspoken_leader import bandit, mdp
from unspoken_learning.catalogue import Catalogue

CATALOGUE = Catalogue(bandit.ALGORITHMS, mdp.ALGORITHMS)
