"""Public corpora, as they are downloaded.

Each module here has a `TITLE`, and `recordings(folder)`, which yields nothing unless its corpus is below `folder`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Recording:
    path: Path
    corpus: str
    speaker: str  # unlike any other corpus's
    licence: str
    split: str = ""  # the corpus's own, if it has one
    columns: Mapping[str, object] = field(default_factory=dict)  # anything else for the manifest, such as labels
