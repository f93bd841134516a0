"""The numerics of method="guided", in the order in which `pipeline.guided` uses them.

choice, learning, metric    pick the map from rows to points, on a sample
graph, fragments            split the points at density peaks, and sum up each fragment
tree, levels, shape         merge fragments into trees, and score their levels
cut, polish, beliefs        choose a level, and fit the last pass to it
assign, mixture             the last pass: label, strength and outlier flag of each point
likelihood                  how likely an answer is, which all of the above rest on
"""
