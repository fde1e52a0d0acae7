"""Two real aiortc peers on loopback, with no STUN server."""

import asyncio

import soundfile
from aiortc import RTCConfiguration, RTCPeerConnection, RTCRtpSender
from aiortc.contrib.media import MediaPlayer, MediaRelay
from aiortc.rtp import is_rtcp

from concealnet_data.audio.reading import bundled_speech

LOST_PACKETS = (12, 20, 21)
FRAMES = 30


def lose_packets(transport):
    send, count = transport._send_rtp, iter(range(9999))

    async def lossy_send(data):
        if is_rtcp(data) or next(count) not in LOST_PACKETS:
            await send(data)

    transport._send_rtp = lossy_send


async def _call(recording, codec, wrap):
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
        tracks = relay.subscribe(remote), wrap(relay.subscribe(remote))
        pairs = [await asyncio.gather(*(track.recv() for track in tracks)) for _ in range(FRAMES)]
        return zip(*pairs, strict=True)
    finally:
        await asyncio.gather(caller.close(), agent.close())


def lossy_call(monkeypatch, folder, codec, wrap=lambda track: track):
    """The first frames that aiortc gives, and those of the track that `wrap` makes of them."""
    monkeypatch.setattr("aioice.ice.get_host_addresses", lambda **_: ["127.0.0.1"])
    soundfile.write(folder / "in.wav", bundled_speech(), 16000)
    return asyncio.run(asyncio.wait_for(_call(folder / "in.wav", codec, wrap), 60))
