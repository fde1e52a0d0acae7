import numpy as np
import pytest
import soundfile

from concealnet.nn.folder import open_folder
from concealnet_data.audio.reading import bundled_speech
from concealnet_export.exporter import export


@pytest.fixture(scope="session")
def exported(tmp_path_factory):
    """Gives the path of a shipped model's export at every precision, which is made once."""
    root = tmp_path_factory.mktemp("exports")

    def path_of(name):
        if not (root / name).exists():
            export(name, root / name)
        return root / name

    return path_of


@pytest.fixture(scope="session")
def lstm(exported):
    return open_folder(exported("lstm"))


@pytest.fixture(scope="session")
def rated_corpus(tmp_path_factory):
    """The bundled clip in three parts, with made-up ratings."""
    folder, rows = tmp_path_factory.mktemp("rated"), ["path,speaker,split,arousal,valence"]
    for index, part in enumerate(np.array_split(bundled_speech(), 3)):
        soundfile.write(folder / f"{index}.wav", part, 16000)
        rows.append(f"{index}.wav,{index},test,{index / 4},{-index / 4}")
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder
