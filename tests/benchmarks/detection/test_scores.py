import json

import soundfile

from concealnet_cli.main import main
from rtp_calls import speech


def test_every_condition_is_scored_clean_or_damaged(tmp_path, capsys):
    soundfile.write(tmp_path / "a.wav", speech(4, 16000), 16000)
    assert main(["bench", "detection", "--data", str(tmp_path), "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    for name in ("16-bit, 16 kHz", "dithered", "Opus, 64 kbit/s"):
        assert scores[name]["speech_gaps_found"] >= 0.9 * scores[name]["speech_gaps"] > 0
    assert all(scores[name]["clean_clips"] == 1 for name in ("espeak-ng", "Morse", "noise gate", "dithered"))
    assert not any(score["clean_clips_touched"] for score in scores.values())
