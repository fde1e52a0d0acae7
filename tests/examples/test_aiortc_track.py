"""Two real aiortc peers on loopback, with no STUN server."""

import asyncio
import runpy
from pathlib import Path

import numpy as np
import pytest
import soundfile
from aiortc import RTCConfiguration, RTCPeerConnection, RTCRtpSender
from aiortc.contrib.media import MediaPlayer, MediaRelay
from aiortc.rtp import is_rtcp

from concealnet_data.audio.reading import bundled_speech

EXAMPLE = Path(__file__).parents[2] / "examples/aiortc_track.py"
LOST_PACKETS = (12, 20, 21)
FRAMES = 30


def lose_packets(transport):
    send, count = transport._send_rtp, iter(range(9999))

    async def lossy_send(data):
        if is_rtcp(data) or next(count) not in LOST_PACKETS:
            await send(data)

    transport._send_rtp = lossy_send


async def call(recording, codec):
    """The first frames that aiortc gives, and what the example makes of them."""
    caller, agent = (RTCPeerConnection(RTCConfiguration(iceServers=[])) for _ in range(2))
    try:
        sending = caller.addTransceiver(MediaPlayer(str(recording)).audio, "sendonly")
        sending.setCodecPreferences(
            [each for each in RTCRtpSender.getCapabilities("audio").codecs if each.name == codec]
        )
        lose_packets(sending.sender.transport)
        await caller.setLocalDescription(await caller.createOffer())
        await agent.setRemoteDescription(caller.localDescription)
        await agent.setLocalDescription(await agent.createAnswer())
        await caller.setRemoteDescription(agent.localDescription)
        relay, remote = MediaRelay(), agent.getReceivers()[0].track
        tracks = relay.subscribe(remote), runpy.run_path(EXAMPLE)["ConcealedTrack"](relay.subscribe(remote))
        pairs = [await asyncio.gather(*(track.recv() for track in tracks)) for _ in range(FRAMES)]
        return zip(*pairs, strict=True)
    finally:
        await asyncio.gather(caller.close(), agent.close())


@pytest.mark.parametrize("codec", ["opus", "G722", "PCMU"])
def test_the_track_fills_the_holes_that_aiortc_leaves(monkeypatch, tmp_path, codec):
    monkeypatch.setattr("aioice.ice.get_host_addresses", lambda **_: ["127.0.0.1"])
    soundfile.write(tmp_path / "in.wav", bundled_speech(), 16000)
    plain, concealed = asyncio.run(asyncio.wait_for(call(tmp_path / "in.wav", codec), 60))

    audio = np.concatenate([frame.to_ndarray()[0] for frame in concealed]).astype(float)
    assert len(audio) == plain[-1].pts + plain[-1].samples - plain[0].pts
    assert [frame.pts for frame in concealed[1:]] == np.cumsum([frame.samples for frame in concealed[:-1]]).tolist()
    holes = np.ones(len(audio), bool)
    for frame in plain:
        holes[frame.pts - plain[0].pts :][: frame.samples] = False
    assert holes.sum() >= len(LOST_PACKETS) * plain[0].sample_rate // 50
    assert audio[holes].std() > 0.2 * audio.std()
