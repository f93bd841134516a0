"""The analyst's web page, over an `Interview`.

server, handlers    the address and its guards; a handler for each request
presenter           the interview's state as JSON, and the steps that the page may take
summaries, cards    an overview, and single rows, as the page shows them
pictures            the image files that rows name
finishing           labelling every row and writing the downloads, in the background
static/             the page itself: plain modules and style sheets, with no build step
"""

from relcon_dask.page.server import Page

__all__ = ["Page"]
