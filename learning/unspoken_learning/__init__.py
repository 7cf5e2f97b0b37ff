"""The learner contract, the loop that serves a seat, and the rules that seats share."""
