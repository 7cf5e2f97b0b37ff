"""Keeps one broken TLS connection from breaking the next, in a Dask scheduler that preloads this.

Python 3.14 leaves a broken pipe in OpenSSL's queue of errors. The thread's next read that has to
wait then fails with it, on whatever connection, until some handshake empties the queue.
"""

import ssl
from contextlib import suppress
from typing import Any


def dask_setup(_: object) -> None:
    from tornado.iostream import SSLIOStream  # It comes with Dask, which is an optional extra.

    close, context = SSLIOStream.close, ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

    def close_and_forget(stream: SSLIOStream, exc_info: Any = False) -> None:
        close(stream, exc_info)
        with suppress(ssl.SSLError):
            context.set_ciphers("no such cipher")  # Python empties the queue on this error.

    SSLIOStream.close = close_and_forget  # type: ignore[assignment, method-assign]
