"""Which package serves a seat. Each is imported on demand: an agent loads no other role's code."""

import importlib

from unspoken_learning.catalogue import Catalogue


def package_of(seat: str) -> str:
    return "unspoken_leader" if seat == "leader" else "unspoken_follower"


def catalogue_of(seat: str) -> Catalogue:
    catalogue: Catalogue = importlib.import_module(package_of(seat)).CATALOGUE
    return catalogue
