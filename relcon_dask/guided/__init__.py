"""The guided method's model of the answers. Arrays in, arrays out; docs/guided.md states it."""
