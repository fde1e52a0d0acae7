"""A WebSocket server for Twilio's media streams, which conceals the holes in what each caller says.

    pip install websockets
    python examples/twilio_server.py 8765

Each call goes to a WAV file in the current folder. A voice agent would feed its speech recogniser there.
It listens on this machine alone: put it behind a proxy that adds TLS and checks Twilio's signature.
"""

import asyncio
import base64
import json
import sys
import uuid
import wave

from websockets.asyncio.server import serve

import concealnet
from concealnet.rtp.codecs import g711

SAMPLE_RATE = 8000  # Twilio always sends mono mu-law at this rate.
model = concealnet.load()


async def caller_audio(websocket):
    """Yields int16 audio without holes."""
    stream = model.stream(SAMPLE_RATE)
    async for text in websocket:
        message = json.loads(text)
        if message["event"] == "media" and message["media"]["track"] == "inbound":
            pcm = g711.decode_ulaw(base64.b64decode(message["media"]["payload"]))
            milliseconds = int(message["media"]["timestamp"])
            yield stream.push(pcm, milliseconds * SAMPLE_RATE // 1000)


async def record(websocket):
    name = f"call-{uuid.uuid4()}.wav"
    with wave.open(name, "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, 0, "NONE", ""))
        async for audio in caller_audio(websocket):
            file.writeframes(audio.tobytes())
    print("Wrote", name, flush=True)


async def main(port):
    async with serve(record, "127.0.0.1", port) as server:
        print(f"Listening on ws://127.0.0.1:{server.sockets[0].getsockname()[1]}", flush=True)
        await server.serve_forever()


asyncio.run(main(int(sys.argv[1])))
