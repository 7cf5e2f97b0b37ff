"""Problems made from a few settings, with no file."""
