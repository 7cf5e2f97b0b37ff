"""The follower's learners and its process."""

from unspoken_follower import bandit, mdp
from unspoken_learning.catalogue import Catalogue

CATALOGUE = Catalogue(bandit.ALGORITHMS, mdp.ALGORITHMS)
