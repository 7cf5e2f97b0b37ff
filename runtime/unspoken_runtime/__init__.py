"""What every process needs besides the protocol: kernels, files, checkpoints and users' code."""
