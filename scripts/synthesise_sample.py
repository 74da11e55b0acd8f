"""Synthesise the sample clip: a bank's caller, spoken by Piper's public-domain voice "john".

    pip install piper-tts huggingface-hub
    python scripts/synthesise_sample.py

Piper draws random noise, so each run sounds a little different.
"""

from pathlib import Path

import av
import numpy as np
from huggingface_hub import hf_hub_download
from piper import PiperVoice

TARGET = Path(__file__).resolve().parent.parent / "app" / "console" / "static" / "sample.ogg"
VOICE = "en/en_US/john/medium/en_US-john-medium.onnx"
SCRIPT = [  # what is said, and the seconds of silence after it
    ("Hi, I'm calling about a payment on my card.", 0.5),
    ("I've been charged twice for the same order, and this is the third time I've called!", 0.5),
    ("Could you please check my account, and send the money back today?", 0.2),
]


def speak() -> tuple[np.ndarray, int]:
    model, config = (hf_hub_download("rhasspy/piper-voices", VOICE + end) for end in ("", ".json"))
    voice = PiperVoice.load(model, config)
    rate = voice.config.sample_rate
    pieces = [np.zeros(rate // 3, np.float32)]
    for text, pause in SCRIPT:
        pieces += [0.6 * chunk.audio_float_array for chunk in voice.synthesize(text)]
        pieces.append(np.zeros(int(pause * rate), np.float32))
    return np.concatenate(pieces), rate


def save(samples: np.ndarray, rate: int) -> None:
    frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
    frame.sample_rate = rate
    with av.open(TARGET, "w") as container:
        stream = container.add_stream("libopus", rate=24000, layout="mono", bit_rate=32000)
        container.mux(stream.encode(frame) + stream.encode(None))


if __name__ == "__main__":
    save(*speak())
