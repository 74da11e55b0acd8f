"""Each kind of feature: its settings, and how it is taken from a step."""

from collections.abc import Callable
from typing import Annotated, Literal

import numpy as np
from onnxruntime import InferenceSession
from pydantic import Field

from ..arrays import Float32
from ..audio.pcm import SAMPLE_RATE
from ..features import ph, prosody, teo
from ..features.hhhc import hhhc
from ..features.ins import ins_features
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
    """With `ins`, each row also holds the INS of the latest 800 ms: Vieira's HHHC + INS."""

    kind: Literal["hhhc"]
    trials: int = Field(100, ge=1, le=1000)
    noise: float = Field(0.01, ge=0)
    sifts: Annotated[int, Field(ge=1, le=100)] | Literal["rilling"] = 10
    scales: tuple[int, int] = (1, 5)
    boundary: Literal["periodization", "symmetric"] = "periodization"
    energy_shares: bool = False
    ins: bool = False

    def extract(self, step: Step) -> Float32:
        segments = voiced_segments(_newest(step, SEGMENT, SEGMENT_HOP))
        rows = hhhc(
            segments,
            trials=self.trials,
            noise=self.noise,
            sifts=self.sifts,
            scales=self.scales,
            boundary=self.boundary,
            energy_shares=self.energy_shares,
        )
        rows = rows.reshape(-1, rows.shape[-1])
        if not self.ins:
            return rows
        indices = ins_features(step.samples, trials=self.trials, noise=self.noise, sifts=self.sifts)
        return np.hstack((rows, indices.repeat(len(rows), axis=0)))


class InsFeatures(Strict):
    """One row a step, for the latest 800 ms."""

    kind: Literal["ins"]
    trials: int = Field(100, ge=1, le=1000)

    def extract(self, step: Step) -> Float32:
        return ins_features(step.samples, trials=self.trials)


class PhFeatures(Strict):
    kind: Literal["ph"]

    def extract(self, step: Step) -> Float32:
        return step.keep_speech(ph.ph(_newest(step, ph.FRAME, ph.HOP)))


class TeoFeatures(Strict):
    kind: Literal["teo"]

    def extract(self, step: Step) -> Float32:
        return step.keep_speech(teo.teo(_newest(step, teo.FRAME, teo.HOP)))


class MfccFeatures(MfccSettings):
    """With `pauses`, a step's frames between and around its words count too."""

    kind: Literal["mfcc"]
    pauses: bool = False

    def extract(self, step: Step) -> Float32:
        # Derivatives need frames on both sides, so the frames lag the step by that many.
        lag = DELTA_REACH * self.derivatives
        count = HOP * 1000 // (self.shift_ms * SAMPLE_RATE)
        frames = mfcc(step.samples, self)  # all 800 ms, whose peak is the energy's reference
        newest = frames[len(frames) - lag - count : len(frames) - lag]
        return newest if self.pauses else step.keep_speech(newest)


class ProsodyFeatures(Strict):
    """A row is `frames` neighbours side by side. From more, a model learns its sentences' tunes."""

    kind: Literal["prosody"]
    frames: int = Field(3, ge=1, le=16)

    def extract(self, step: Step) -> Float32:
        count = HOP // prosody.SHIFT
        rows = prosody.prosody(step.samples, count + self.frames - 1)
        return step.keep_speech(np.hstack([rows[at : at + count] for at in range(self.frames)]))


class EncoderFeatures(Strict):
    """The tokens of a network that the bundle holds as ONNX."""

    kind: Literal["encoder"]


def encoder_input(step: Step) -> Float32:
    """80 frames, the last of which ends with the step."""
    return log_mel(np.concatenate((np.zeros(120, np.float32), step.samples)))


Features = Annotated[
    HhhcFeatures
    | InsFeatures
    | PhFeatures
    | TeoFeatures
    | MfccFeatures
    | ProsodyFeatures
    | EncoderFeatures,
    Field(discriminator="kind"),
]


class _Encoder:
    """The network's inputs after the frames are its memory: its further outputs of a step ago."""

    def __init__(self, session: InferenceSession, blank_memory: dict[str, Float32]) -> None:
        self._session, self._memory = session, blank_memory

    # One step a run: the network scales its integers to its input, so a batch would let one
    # step's result depend on another's.
    def __call__(self, step: Step) -> Float32:
        inputs = {"frames": encoder_input(step)[None], **self._memory}
        tokens, *memory = self._session.run(None, inputs)
        self._memory = dict(zip(self._memory, memory, strict=True))
        return step.keep_speech(tokens[0])


def extractor_maker(features: Features, network: bytes | None) -> Callable[[], Extractor]:
    if features.kind != "encoder":
        return lambda: features.extract
    session = open_session(network)
    blank = {part.name: np.zeros(part.shape, np.float32) for part in session.get_inputs()[1:]}
    return lambda: _Encoder(session, blank)
