"""Where each answer came from, for messages and the audit."""

import json
from dataclasses import dataclass, field

from relcon_dask.params import ANSWER_KINDS

_SINGULAR = "must link", "cannot link", "all alike", "all different", "example"


@dataclass(frozen=True)
class Origins:
    """Where each kept answer stands, such as "answers.csv, line 14" or "triplets[3]"."""

    triplets: list[str] = field(default_factory=list)
    must_link: list[str] = field(default_factory=list)
    cannot_link: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # For each triplet, whether it came in the odd-one-out form.
    odd: list[bool] = field(default_factory=list)
    # The rows of each question that was answered "don't know".
    unsure: list[list[int]] = field(default_factory=list)
    # The kind, place and ids of each answer of a previous run whose rows are gone.
    dropped: list[list[str]] = field(default_factory=list)
    all_alike: list[str] = field(default_factory=list)
    all_different: list[str] = field(default_factory=list)
    examples: list[str] = field(default_factory=list)

    @property
    def places(self) -> list[str]:
        """Of all answers, in the order of `ANSWER_KINDS`."""
        return [place for kind in ANSWER_KINDS for place in getattr(self, kind)]

    @property
    def sources(self) -> list[str]:
        """The file or argument of each of `places`."""
        return [place[: max(place.rfind(", line "), place.rfind("["))] for place in self.places]

    @property
    def kinds(self) -> list[str]:
        """What each of `places` holds."""
        kinds = ["odd one out" if odd else "triplet" for odd in self.odd]
        for kind, singular in zip(ANSWER_KINDS[1:], _SINGULAR, strict=True):
            kinds += [singular] * len(getattr(self, kind))
        return kinds

    def to_json(self) -> str:
        """The fields by name. `dataclasses.asdict` would take seconds to copy a million places."""
        return json.dumps(vars(self))
