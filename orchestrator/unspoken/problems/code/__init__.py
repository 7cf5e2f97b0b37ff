"""Problems whose rewards come from somebody's code."""
