"""The table of answers.

table              its columns, and the ways to make, join and store one
cells              a row's cells as an answer keeps them, and as a later table would have them
columns            which column an answer about one names
matching           which rows of a later table the answers are about
standing           what the answers come to, once later ones have had their effect
journal            an interview's steps in the store
ids                where each id is, what heads it, and whether an inferred one lasts
reading            answers from files, frames and arrays, each by the reader of its kind
comparisons        triplets, odd ones out and pairs
examples, mixed    rows with their segment's name; a table of any kinds
row_labels         one label for each row
folds              whether scikit-learn has split the rows, or dropped their index
sheets             question sheets of names and of pairs, and any sheet's hashes
spelling           when two names are the same
listing            a list of the segments' names
forms, row_finder  the columns of such a file, and the rows that its cells name
"""

from relcon_dask.answers.reading import read_answers
from relcon_dask.answers.standing import Standing
from relcon_dask.answers.table import Answers

__all__ = ["Answers", "Standing", "read_answers"]
