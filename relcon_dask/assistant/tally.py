"""What became of an assistant's questions and requests."""

from dataclasses import dataclass

from relcon_dask.wording import count


@dataclass
class Tally:
    """Each question is in one of the first four counts. The others are of requests sent again.

    Attributes
    ----------
    answered : int
    none_fits : int
        Rows for which none of the names would do, or which were blank.
    unusable : int
        Replies that were no answer to their question.
    failed : int
        Questions that the server refused or failed on, though it was working.
    rate_limits, timeouts, server_errors : int
        Retries, by their cause. A lost connection is among the last.
    """

    answered: int = 0
    none_fits: int = 0
    unusable: int = 0
    failed: int = 0
    rate_limits: int = 0
    timeouts: int = 0
    server_errors: int = 0

    def __str__(self) -> str:
        return (
            f"{self.answered:,} answered, {self.none_fits:,} where no name fits,"
            f" {self.unusable:,} unusable, {self.failed:,} failed; retried after"
            f" {count(self.rate_limits, 'rate limit')}, {count(self.timeouts, 'timeout')} and"
            f" {count(self.server_errors, 'server error')}"
        )
