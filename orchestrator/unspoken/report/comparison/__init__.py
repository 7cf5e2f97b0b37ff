"""The report that `unspoken report` writes: a page that compares runs, and its figures as files.

runs          finds the runs, keeps what a comparison needs of each, and labels them
differences   finds the settings in which the runs differ
ranking       ranks the runs, and measures how far each is behind the best
charts        the charts that set runs side by side
legends       the styles of their lines, and their legends
saving        saves each figure, with its numbers and its command
writing       does all of these in order
"""
