"""Vieira's Table 4: binary arousal and valence of whole clips, with GeMAPS and eGeMAPS."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import opensmile

from timbrel.core.arrays import Float32
from timbrel.core.audio.pcm import SAMPLE_RATE
from timbrel.core.features.ins import SPAN, ins_features
from timbrel.core.features.voiced import voiced_part

from . import published
from .classifiers import svm
from .features import Modes, mode_table
from .protocols import evaluate, unseen_speakers
from .study import Study

_HIGH_AROUSAL = ["anger", "fear", "happiness"]
_POSITIVE = ["happiness", "neutral"]
_EMOTIONS = [*published.VIEIRA_EMOTIONS, "disgust", "fear"]
_SETS = {"GeMAPS": opensmile.FeatureSet.GeMAPSv01b, "eGeMAPS": opensmile.FeatureSet.eGeMAPSv02}


def table_4(study: Study) -> None:
    clips, cache = study.clips.only(_EMOTIONS), study.cache
    parts = {"HHHC": cache.rows(_mean_hhhc, clips.audio), "INS": cache.rows(_mean_ins, clips.audio)}
    for name, feature_set in _SETS.items():
        values = cache.rows(opensmile.Smile(feature_set), clips.audio, sampling_rate=SAMPLE_RATE)
        parts[name] = np.nan_to_num(values.reshape(len(values), -1))
    tasks = [
        replace(clips, emotions=np.where(np.isin(clips.emotions, group), "high", "low"))
        for group in (_HIGH_AROUSAL, _POSITIVE)
    ]

    def rows() -> Iterator[list[object]]:
        for name, figures in published.VIEIRA_TABLE_4.items():
            features = np.hstack([parts[part] for part in name.split(" + ")])[:, None]
            row: list[object] = [name]
            for task, figure in zip(tasks, figures, strict=True):
                row += [figure, evaluate(svm, features, task, unseen_speakers(task)).text()]
            yield row

    header = ["Features", "Arousal, published", "Ours", "Valence, published", "Ours"]
    study.table("vieira-table-4", header, rows())


def _voiced(samples: Float32) -> Float32:
    """Repeated, if need be, to fill one span."""
    part = voiced_part(samples)
    return np.resize(part, max(len(part), SPAN))


def _mean_hhhc(samples: Float32) -> Float32:
    return np.asarray(Modes(mode_table(_voiced(samples), 100, 0.01, 10)).hurst().mean(axis=0))


def _mean_ins(samples: Float32) -> Float32:
    return np.asarray(ins_features(_voiced(samples)).mean(axis=0))
