import base64
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile
from websockets.sync.client import connect

from concealnet.dsp.concordance import ccc
from concealnet.rtp.codecs import g711
from concealnet_data.audio.reading import bundled_speech, resample

EXAMPLE = Path(__file__).parents[2] / "examples/twilio_server.py"


def media(packet, index, track="inbound"):
    """Twilio writes its numbers as text."""
    payload = base64.b64encode(packet).decode()
    fields = {"track": track, "chunk": str(index + 1), "timestamp": str(5 + 20 * index), "payload": payload}
    return {"event": "media", "streamSid": "MZ1", "media": fields}


def test_a_call_with_holes_is_recorded_whole(tmp_path):
    speech = np.rint(resample(bundled_speech()[:32000], 16000, 8000) * 32767).astype(np.int16)
    packets, lost = [g711.encode_ulaw(part) for part in speech.reshape(-1, 160)], np.arange(100) % 7 == 3
    messages = [{"event": "connected", "protocol": "Call"}, {"event": "start", "start": {"streamSid": "MZ1"}}]
    for index in np.flatnonzero(~lost).tolist():
        messages += [media(bytes(160), index, "outbound"), media(packets[index], index)]
    messages += [media(packets[90], 90), {"event": "dtmf", "dtmf": {"digit": "1"}}, {"event": "stop"}]

    with subprocess.Popen([sys.executable, EXAMPLE, "0"], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            with connect(server.stdout.readline().split()[-1], proxy=None) as websocket:
                for message in messages:
                    websocket.send(json.dumps(message))
            name = server.stdout.readline().split()[-1]
        finally:
            server.terminate()

    recorded = soundfile.read(tmp_path / name, dtype="int16")[0].reshape(100, 160)
    sent = g711.decode_ulaw(b"".join(packets)).reshape(100, 160)
    np.testing.assert_array_equal(recorded[~lost, 40:], sent[~lost, 40:])
    assert ccc(sent[lost].ravel(), recorded[lost].ravel()) > 0.4
