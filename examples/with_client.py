"""A server, through the Python client:  python examples/with_client.py call.wav audio.ulaw"""

import os
import sys

from timbrel.app.client import Client

recording, raw_audio = sys.argv[1:]
url = os.environ.get("TIMBREL_URL", "http://127.0.0.1:8000")

with Client(url, api_key=os.environ.get("TIMBREL_API_KEY")) as client:
    # A whole recording.
    for channel in client.analyze(recording)["channels"]:
        print(f"channel {channel['channel']} overall: {channel['emotion']}")

    # A supervisor's program would subscribe to all calls, with `client.events(types=["alert"])`.
    with client.events("example") as events, open(raw_audio, "rb") as line:
        # Live audio, 20 ms at a time. The file stands in for a phone line.
        frames = iter(lambda: line.read(160), b"")
        for event in client.stream(frames, encoding="mulaw", call_id="example"):
            if event["type"] == "turn":
                print(f"{event['start']:.1f} s: {event['emotion']}")

        ended = next(event for event in events if event["type"] == "call_ended")
        print(f"{ended['call_id']} ended: {ended['end_reason']}")
