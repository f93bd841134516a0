"""How well the clusters match known classes, given simulated answers."""
