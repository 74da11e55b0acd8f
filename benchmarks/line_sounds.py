"""What a telephone line plays when nobody speaks."""

import numpy as np
from scipy import signal

RATE = 8000
DTMF_ROWS, DTMF_COLUMNS = (697, 770, 852, 941), (1209, 1336, 1477)


def line_sounds(seconds: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(0)
    time = np.arange(seconds * RATE) / RATE

    def tones(*hertz: float | np.ndarray, on: float = 1, off: float = 0) -> np.ndarray:
        return sum(0.2 * np.sin(2 * np.pi * f * time) for f in hertz) * (time % (on + off) < on)

    key = rng.integers(12, size=seconds * 4)[(time * 4).astype(int)]
    white = 0.05 * rng.standard_normal(len(time))
    return {
        "silence": 0 * time,
        "dial tone": tones(350, 440),
        "ringback, America": tones(440, 480, on=2, off=4),
        "ringback, Europe": tones(425, on=1, off=4),
        "busy": tones(480, 620, on=0.5, off=0.5),
        "DTMF": tones(
            np.take(DTMF_ROWS, key // 3), np.take(DTMF_COLUMNS, key % 3), on=0.15, off=0.1
        ),
        "mains hum": tones(50, 100, 150, 250) / 4 + white / 20,
        "white noise": white,
        "faint hiss": white / 50,
        "rumble": signal.lfilter([0.2], [1, -0.98], white),
    }
