"""Compiles plain classes whose methods work on one replica, and runs them for many.

    class Counter(Compiled):
        def __init__(self, step):      # Plain Python. It builds the state of one replica.
            self.total = 0.0           # A public attribute is state: each replica has its own.
            self._step = step          # One with an underscore is a constant, which all share.

        def add(self):                 # Compiled.
            self.total += self._step

    @kernel
    def add_all(counters: Replicas[Counter], count: int):
        for replica in range(count):
            counters[replica].add()

    counters = Replicas(Counter(0.5), 64)
    add_all(counters, 64)              # Now `counters.total` is an array of 64 halves.

`attributes.py` says what is state, `replicas.py` lays it out in memory, and `object_type.py`
teaches numba to reach it. `checked.py` and `compile_errors.py` take more care with a user's code.
"""
