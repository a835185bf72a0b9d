"""Arrays and frames as users hold them, turned into checked rows and columns."""
