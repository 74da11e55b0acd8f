"""Timbrel as a library, with no server:  python examples/in_process.py call.wav"""

import sys

from timbrel.core.audio.files import read_audio
from timbrel.models import load

recognizer = load()

# A whole recording.
for channel in recognizer.analyze(sys.argv[1])["channels"]:
    print(f"channel {channel['channel']} overall: {channel['emotion']}")

# Live audio, 20 ms at a time. The recording stands in for a phone line.
samples = read_audio(sys.argv[1])
stream = recognizer.stream(sample_rate=8000, channels=samples.shape[1])


def show(events):
    for event in events:
        if event["type"] == "turn":
            print(f"{event['start']:.1f} s: {event['emotion']}")


for start in range(0, len(samples), 160):
    show(stream.feed(samples[start : start + 160]))
show(stream.close())
