"""The table of answers.

table              its columns, and the ways to make, join and store one
cells              a row's cells as an answer keeps them, and as a later table would have them
columns            which column an answer about one names
matching           which rows of a later table the answers are about
standing           what the answers come to, once later ones have had their effect
journal            an interview's steps in the store
ids                where each id is, what heads it, and whether an inferred one lasts
reading            answers from files, frames and arrays; comparisons among them
examples, mixed    named rows among them; a table of any kinds
sheets             question sheets of names and of pairs, and any sheet's hashes
listing            a list of the segments' names
forms, row_finder  the columns of such a file, and the rows that its cells name
"""

from relcon_dask.answers.reading import read_answers
from relcon_dask.answers.standing import Standing
from relcon_dask.answers.table import Answers

__all__ = ["Answers", "Standing", "read_answers"]
