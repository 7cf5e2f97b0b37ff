"""What all seats share: the loop that serves a seat, adapters for users' learners, and rules.

`leader/README.md` and `follower/README.md` list the learners that are built from these rules.
The learner contract is `unspoken_protocol.contract`.
"""
