"""Where states and rewards come from: a known model, a live function or Gymnasium."""
