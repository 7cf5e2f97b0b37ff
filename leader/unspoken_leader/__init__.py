"""The leader's learners and its process."""
