"""The follower's learners and its process."""
