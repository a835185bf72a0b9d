"""What to compute: the three steps, measures made of them, and the catalog."""
