"""Dask's client, made to end promptly and quietly when its scheduler is not there."""

import logging
from contextlib import suppress
from typing import Any

from distributed import Client


class SweepClient(Client):
    def __init__(self, address: Any, security: Any = None) -> None:
        try:
            Client.__init__(self, address, security=security, set_as_default=False)
        except BaseException:
            with suppress(AttributeError):  # It may have failed before it had anything to close.
                self.close()  # Half started, it would hold up Python's exit for a minute.
            raise

    def close(self, *arguments: Any, **options: Any) -> None:
        """Dask logs a traceback on giving up a lost scheduler, which the sweep reports anyway."""
        logger = logging.getLogger("distributed.client")
        disabled, logger.disabled = logger.disabled, True
        try:
            with suppress(OSError):
                Client.close(self, *arguments, **options)
        finally:
            logger.disabled = disabled
