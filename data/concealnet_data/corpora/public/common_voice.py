"""Mozilla Common Voice (Ardila et al. 2020): for each language, a folder with clips/ and tab-separated lists."""

from collections.abc import Iterator
from pathlib import Path

from ...tables.delimited import iterate_table
from . import Recording

TITLE = "Common Voice"
# Every clip that listeners have validated is used, not only those in the corpus's much smaller train.tsv.
_LISTS = {"test.tsv": "test", "dev.tsv": "valid", "train.tsv": "train", "validated.tsv": "train"}
_SPEAKER_DIGITS = 16  # of a 128-digit hash


def recordings(folder: Path) -> Iterator[Recording]:
    for language in sorted({listing.parent for listing in folder.rglob("*.tsv") if listing.name in _LISTS}):
        if (language / "clips").is_dir():
            yield from _language_recordings(language)


def _language_recordings(language: Path) -> Iterator[Recording]:
    seen = set()
    for listing, split in _LISTS.items():
        if not (language / listing).is_file():
            continue
        # Sentences hold quotation marks that are never closed.
        for row in iterate_table(language / listing, ("client_id", "path"), quoted=False):
            name = Path(row.cells["path"]).name
            if name not in seen:
                seen.add(name)
                path = language / "clips" / (name if "." in name else name + ".mp3")  # The first release has no suffix.
                speaker = "cv" + row.cells["client_id"][:_SPEAKER_DIGITS]
                columns = {"language": row.cells.get("locale") or language.name}
                yield Recording(path, "commonvoice", speaker, "CC0-1.0", split, columns)
