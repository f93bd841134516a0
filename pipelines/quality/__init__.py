"""The scoreboards: how well the clusters match known classes, given answers."""
