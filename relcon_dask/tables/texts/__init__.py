"""How a text becomes numbers.

words       its words and word pairs, as codes
embedders   what gives its embedding: a sentence model, the user's function, or its words
vectors     those of each distinct text, made once on the workers and kept in the store
columns     the encoded rows of a table, with those filled in
"""
