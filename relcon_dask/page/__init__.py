"""The analyst's web page, over an `Interview`.

server, handlers        the address and its guards; a handler for each request
request                 a request's fields, checked
shared                  what all its people share: the refits and Finish
presenter, steps        one person's state as JSON; the steps that the page may take
news, team_list         what the others have last done; who has answered, and where they differ
snapshot                an overview, as the page shows it
row_list, answer_list   the lists of rows and of answers, filtered and sorted
filters                 what is typed above a column of a list
cells, cards            the table's own cells; single rows, as the page shows them
column_order, legend    which columns a question shows; a column's colours on the map
pictures                the image files that rows name
finishing               labelling every row and writing the downloads, in the background
static/                 the page itself: plain modules and style sheets, with no build step
"""

from relcon_dask.page.server import Page

__all__ = ["Page"]
