"""A follower written from docs/protocol.md alone: UCB1 on a table, with nothing of unspoken's.

python wire_follower.py follower.ticket
"""

import json
import math
import secrets
import struct
import sys
from collections import Counter
from pathlib import Path

import msgpack
import zmq

ticket = json.loads(Path(sys.argv[1]).read_text())
briefing, keys = ticket["briefing"], ticket["keys"]
if len(briefing["above"]) != 1 or any(briefing[key] for key in ("offers", "max_delay", "lossy")):
    sys.exit("this example follows the leader alone, on a full table, with punctual feedback")
plays, totals = Counter(), Counter()  # By replica, leader's action and own action.


def integers(limit):
    """The layout of one integer below `limit` for each replica."""
    width = "b" if limit <= 2**7 else "h" if limit <= 2**15 else "i"
    return struct.Struct(f"<{briefing['replicas']}{width}")


LEADS, OWN = integers(briefing["above"][0]), integers(briefing["actions"])
binary = briefing["noise"] == "bernoulli" and not briefing["totals_only"]
SCORES = struct.Struct(f"<{briefing['replicas']}{'B' if binary else 'd'}")


def learn(feedback):
    *_, (leads,), actions, scores, _ = feedback
    pieces = zip(LEADS.unpack(leads), OWN.unpack(actions), SCORES.unpack(scores), strict=True)
    for replica, (lead, action, score) in enumerate(pieces):
        plays[replica, lead, action] += 1
        totals[replica, lead, action] += score


def act(view):
    episode, _, _, (leads,) = view

    def bound(cell):
        n = plays[cell]
        return totals[cell] / n + math.sqrt(2 * math.log(episode + 1) / n) if n else math.inf

    def best(replica, lead):
        return max(range(briefing["actions"]), key=lambda action: bound((replica, lead, action)))

    return OWN.pack(*(best(*pair) for pair in enumerate(LEADS.unpack(leads))))


link = zmq.Context().socket(zmq.DEALER)
link.routing_id, link.ipv6 = b"agent", "[" in ticket["address"]
link.linger = link.sndhwm = 0  # Never wait, to leave or to send.
link.curve_publickey, link.curve_secretkey = keys["public"].encode(), keys["secret"].encode()
link.curve_serverkey = keys["peer"].encode()
link.connect(ticket["address"])

token, session, applied, reply = secrets.token_hex(8), 0, -1, None
finished = False
while True:
    silences = 0
    while not link.poll(500):
        link.send(msgpack.packb(["hello", 1, token, session]))
        silences += 1
        if finished and silences >= 2 * min(10, ticket["patience_s"]):
            sys.exit(0)  # The end was lost.
        if silences > 2 * ticket["patience_s"]:
            sys.exit(f"no word from the environment at {ticket['address']}")
    match msgpack.unpackb(link.recv()):
        case ["start", number, new_session, _] if new_session > session:
            plays.clear()  # With no checkpoints, it learns afresh from here.
            totals.clear()
            finished = False
            session, applied, reply = new_session, number, ["reply", number, new_session, None]
        case ["step", number, feedback, view] if session and number == applied + 1:
            applied = number
            if feedback:
                learn(feedback)
            if view:
                reply = ["reply", number, session, act(view)]
        case ["save", number, episode] if session and number == applied + 1:
            finished = episode == briefing["episodes"]
            applied, reply = number, ["reply", number, session, None]
        case ["refusal", reason]:
            sys.exit(reason)
        case ["end", complete]:
            sys.exit(0 if complete else "the run ended early")
        case [_, number, *_]:  # A repeat, or one that came too soon and will come again.
            pass
    if reply and reply[1] == number:
        link.send(msgpack.packb(reply))
