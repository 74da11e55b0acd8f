"""Each kind of feature: its settings, and how it is taken from a step."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ..arrays import Float32
from ..audio.pcm import SAMPLE_RATE
from ..features.hhhc import hhhc
from ..features.log_mel import log_mel
from ..features.mfcc import DELTA_REACH, MfccSettings, mfcc
from ..features.voiced import SEGMENT, SEGMENT_HOP, voiced_segments
from ..runtime import open_session
from ..speech.steps import HOP, Step
from ..validation import Strict
from .scorer import Extractor


def _newest(step: Step, frame: int, shift: int) -> Float32:
    """Just the samples for the frames that end in the step's newer half."""
    return step.samples[-(HOP + frame - shift) :]


class HhhcFeatures(Strict):
    kind: Literal["hhhc"]
    trials: int = Field(100, ge=1, le=1000)
    noise: float = Field(0.01, ge=0)
    sifts: Annotated[int, Field(ge=1, le=100)] | Literal["rilling"] = 10
    scales: tuple[int, int] = (1, 5)
    boundary: Literal["periodization", "symmetric"] = "periodization"
    energy_shares: bool = False

    def extract(self, step: Step) -> Float32:
        rows = hhhc(
            voiced_segments(_newest(step, SEGMENT, SEGMENT_HOP)),
            trials=self.trials,
            noise=self.noise,
            sifts=self.sifts,
            scales=self.scales,
            boundary=self.boundary,
            energy_shares=self.energy_shares,
        )
        return rows.reshape(-1, rows.shape[-1])


class MfccFeatures(MfccSettings):
    kind: Literal["mfcc"]

    def extract(self, step: Step) -> Float32:
        # Derivatives need frames on both sides, so the frames lag the step by that many.
        lag = DELTA_REACH * self.derivatives
        count = HOP * 1000 // (self.shift_ms * SAMPLE_RATE)
        frames = mfcc(step.samples, self)
        return step.keep_speech(frames[len(frames) - lag - count : len(frames) - lag])


class EncoderFeatures(Strict):
    """The tokens of a network that the bundle holds as ONNX."""

    kind: Literal["encoder"]


def encoder_input(step: Step) -> Float32:
    """80 frames, the last of which ends with the step."""
    return log_mel(np.concatenate((np.zeros(120, np.float32), step.samples)))


Features = Annotated[HhhcFeatures | MfccFeatures | EncoderFeatures, Field(discriminator="kind")]


def make_extractor(features: Features, network: bytes | None) -> Extractor:
    if features.kind != "encoder":
        return features.extract
    session = open_session(network)

    # One step a run: the network scales its integers to its input, so a batch would let one
    # step's result depend on another's.
    def extract(step: Step) -> Float32:
        tokens = session.run(None, {"frames": encoder_input(step)[None]})[0]
        return step.keep_speech(tokens[0])

    return extract
