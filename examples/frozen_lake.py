"""Two agents learn to cross Gymnasium's FrozenLake, and their policy then plays the real thing.

python examples/frozen_lake.py [EPISODES]

The leader picks the axis and the follower the direction, so neither can make a move alone.
"""

import sys

import gymnasium

import unspoken

HORIZON, TRIALS = 30, 1000
MOVES = ["left", "down", "right", "up"]

lake = {
    "kind": "gym",
    "id": "FrozenLake-v1",
    "horizon": HORIZON,
    "moves": [[0, 2], [3, 1]],
    "names": ["axis", "direction"],
    "labels": [["horizontal", "vertical"], ["back", "forth"]],
}
episodes = int(sys.argv[1]) if len(sys.argv) > 1 else 20_000
result = unspoken.run({"environment": lake}, episodes=episodes, replicas=4, seed=1, in_process=True)
print(result.policy)

known = {int(decision.state) for decision in result.policy.decisions}
env, crossings = gymnasium.make("FrozenLake-v1"), 0
for trial in range(TRIALS):
    state, _ = env.reset(seed=trial)
    for stage in range(HORIZON):
        move = MOVES.index(result.policy.at(state, stage).move)
        state, reward, ended, _, _ = env.step(move)
        crossings += reward
        if ended or state not in known:
            break
print(f"crossed in {crossings / TRIALS:.1%} of {TRIALS} trials")
print(f"the best policy has a chance of {result.optimal_value:.1%}")
