"""A tcp relay on loopback, as `ssh -L` is, that a test can slow down, stall and cut."""

import socket
import threading
import time
from contextlib import suppress

from wire import free_ports


class Tunnel:
    """Leads from `address` to a port, and hangs up on callers while nothing listens there."""

    def __init__(self, port, bytes_per_second=None):
        self._port, self._rate = port, bytes_per_second
        self._front = socket.create_server(("127.0.0.1", free_ports(1)))
        self._ends, self._stalled = [], set()
        self.address = f"tcp://127.0.0.1:{self._front.getsockname()[1]}"
        self.callers = self.bytes_down = 0
        self.excuse = b""
        """What it tells a caller before hanging up."""
        self.loses = lambda data: False
        """Whether these bytes for the agent are lost, and the connection with them."""
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _shut(self._front, *self._ends)
        for end in (self._front, *self._ends):
            end.close()

    def stall(self):
        """Keep the present connections open, and carry nothing more over them."""
        self._stalled.update(self._ends)

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._front.accept()
                self.callers += 1
                try:
                    far = socket.create_connection(("127.0.0.1", self._port))
                except OSError:
                    with near, suppress(OSError):
                        if self.excuse:
                            near.sendall(self.excuse)
                            time.sleep(0.2)
                    continue
                self._ends += [near, far]
                for way in ((near, far, False), (far, near, True)):
                    threading.Thread(target=self._carry, args=way, daemon=True).start()

    def _carry(self, source, sink, down):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(1000)) and not (down and self.loses(data)):
                if source not in self._stalled:
                    time.sleep(len(data) / self._rate if self._rate else 0)
                    self.bytes_down += down * len(data)
                    sink.sendall(data)
        if source not in self._stalled:
            _shut(source, sink)


def _shut(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
