"""A ticket is all that one role needs to take part in a run, as JSON."""

import base64
import hashlib
import io
import json
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from unspoken_protocol.contract import Briefing
from unspoken_protocol.messages import VERSION
from unspoken_runtime.errors import InputError
from unspoken_runtime.files import replacing

LARGEST_TICKET = 2**32
type Key = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-zA-Z.:+=^!/*?&<>()[\]{}@%$#-]{40}\Z")]
type Seconds = Annotated[float, msgspec.Meta(gt=0)]
type RunName = Annotated[str, msgspec.Meta(pattern=r"\A\w{1,64}\Z")]
"""Tells a run's checkpoints from those of others. It is random."""


@dataclass(frozen=True)
class Keys:
    """CURVE keys for one end of a link, in Z85."""

    public: Key
    secret: Key
    peer: Key
    """The only public key accepted at the other end."""


@dataclass(frozen=True)
class Endpoint:
    """Where the environment listens for one seat."""

    address: str
    keys: Keys | None = None


@dataclass(frozen=True)
class LearnerChoice:
    """Which learner takes a seat."""

    algorithm: str
    """A built-in name, `module:Class` or `file.py:Class`."""
    settings: dict[str, Any] = field(default_factory=dict)
    source: str | None = None
    """The text of `file.py`, so that the ticket needs nothing beside it."""
    pickled: bytes | None = None
    """A class given in Python. It goes from a supervisor to its own child, and into no file."""


@dataclass(frozen=True, kw_only=True)
class AgentTicket:
    protocol: int = VERSION
    run: RunName
    address: str
    keys: Keys | None = None
    """None only on ipc, where a private folder guards the link."""
    patience_s: Seconds = 300.0
    briefing: Briefing
    learner: LearnerChoice
    crashes: tuple[int, ...] = ()
    """Episodes at which this role is to crash."""
    seal: str = ""
    """The briefing's `checksum`. Both ends of the link must hold the same briefing."""

    def __post_init__(self) -> None:
        check_seal(self, self.briefing)


def checksum(value: object) -> str:
    """Hash a value so that writing it as JSON and reading it back changes nothing."""
    text = msgspec.json.encode(value, enc_hook=lambda array: _digest(_pack_array(array)))
    return _digest(json.loads(text, parse_int=float))


def _digest(value: object) -> str:
    return hashlib.sha256(msgspec.msgpack.encode(value, order="sorted")).hexdigest()


def check_seal(ticket: Any, sealed: object) -> None:
    """Seal a new ticket, or refuse one whose sealed part has changed: kernels trust it blindly."""
    seal = checksum(sealed)
    if ticket.seal not in ("", seal):
        raise ValueError("its description of the run was changed or damaged; write new tickets")
    object.__setattr__(ticket, "seal", seal)


def encode_ticket(ticket: object) -> bytes:
    """Return one line of JSON."""
    ticket = _with_settings(ticket, _spell_out)
    return msgspec.json.encode(ticket, enc_hook=_pack_array)


def decode_ticket[Ticket](data: bytes, kind: type[Ticket], name: str) -> Ticket:
    try:
        protocol = msgspec.json.decode(data, type=_Versioned).protocol
        if protocol != VERSION:
            raise ValueError(
                f"it is for protocol version {protocol}, and this is version {VERSION}; "
                "install the same release on every host"
            )
        ticket = msgspec.json.decode(data, type=kind, dec_hook=_unpack_array)
        return _with_settings(ticket, _read_back)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{name} is not a usable ticket for this role: {error}") from None


def read_ticket[Ticket](path: Path, kind: type[Ticket]) -> Ticket:
    """Read a ticket from a file, which unlike a supervisor's pipe may not bring a pickle."""
    try:
        if path.stat().st_size > LARGEST_TICKET:
            raise InputError(f"{path} is larger than 4 GiB, the limit for a ticket")
        ticket = decode_ticket(path.read_bytes(), kind, str(path))
    except OSError as error:
        raise InputError(f"cannot read the ticket {path}: {error.strerror}") from None
    if _without_pickle(ticket) is not ticket:
        raise InputError(
            f"{path} holds a pickle, and none is ever loaded from a file; "
            "put the code in a .py file, name that in the scenario, and write new tickets"
        )
    return ticket


def write_ticket(folder: Path, role: str, ticket: object) -> Path:
    """Write a ticket that only its owner can read, and that holds no pickle."""
    path = ticket_file(folder, role)
    with replacing(path, mode=0o600) as file:
        file.write(encode_ticket(_without_pickle(ticket)) + b"\n")
    return path


def ticket_file(folder: Path, role: str) -> Path:
    return folder / f"{role}.ticket"


def _without_pickle(ticket: Any) -> Any:
    """Drop a learner or a live problem that was given in Python. Any other ticket stays itself."""
    if isinstance(ticket, AgentTicket):
        if ticket.learner.pickled is None:
            return ticket
        return replace(ticket, learner=replace(ticket.learner, pickled=None))
    source = ticket.plan.problem.source
    if source is None or source.code.pickled is None:
        return ticket
    source = replace(source, code=replace(source.code, pickled=None))
    plan = replace(ticket.plan, problem=replace(ticket.plan.problem, source=source))
    return replace(ticket, plan=plan, seal="")


class _Versioned(msgspec.Struct):
    protocol: int
    seal: Annotated[str, msgspec.Meta(min_length=1)]


def _with_settings[Ticket](ticket: Ticket, convert: Callable[[Any], Any]) -> Ticket:
    if not isinstance(ticket, AgentTicket):
        return ticket
    learner = replace(ticket.learner, settings=convert(ticket.learner.settings))
    return replace(ticket, learner=learner)


def _spell_out(value: Any) -> Any:
    """Write inf and nan as `{"$float": "inf"}`: JSON lacks them, and null would reach a learner."""
    if isinstance(value, float) and not math.isfinite(value):
        return {"$float": str(value)}
    return _each(value, _spell_out)


def _read_back(value: Any) -> Any:
    if isinstance(value, dict) and list(value) == ["$float"]:
        return float(str(value["$float"]))
    return _each(value, _read_back)


def _each(value: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: convert(item) for key, item in value.items()}
    return list(map(convert, value)) if isinstance(value, list) else value


def _pack_array(value: NDArray[Any]) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, np.ascontiguousarray(value), allow_pickle=False)
    return buffer.getvalue()


def _unpack_array(_: type, text: str) -> object:
    try:
        return np.lib.format.read_array(io.BytesIO(base64.b64decode(text)))
    except Exception as error:  # NumPy raises many kinds for a damaged header.
        raise ValueError(f"an array is damaged ({error})") from None
