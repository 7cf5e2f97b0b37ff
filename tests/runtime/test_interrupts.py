import signal
import time

import pytest

from unspoken_runtime.process.interrupts import StopRequest, interruptible


@pytest.mark.parametrize(
    ("number", "kind"), [(signal.SIGHUP, StopRequest), (signal.SIGINT, KeyboardInterrupt)]
)
def test_an_interrupt_that_comes_within_a_finaliser_is_not_lost(number, kind):
    class Finalised:
        def __del__(self):
            signal.raise_signal(number)

    @interruptible()
    def run():
        Finalised()
        for _ in range(1000):
            time.sleep(0.01)

    with pytest.raises(KeyboardInterrupt) as raised:
        run()
    assert raised.type is kind
