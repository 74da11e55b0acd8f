"""openSMILE's eGeMAPSv02 functionals with an RBF SVM, on the same splits."""

from functools import cache

import numpy as np
import opensmile
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from timbrel.core.audio.pcm import SAMPLE_RATE
from timbrel.models.clip_audio import read_clips
from timbrel.models.evaluation.metrics import Trial
from timbrel.models.training.workbench import by_speaker

NAME = "eGeMAPS + SVM"


@cache
def extractor():
    return opensmile.Smile(opensmile.FeatureSet.eGeMAPSv02)


def egemaps(clips, bench):
    rows = (extractor()(samples, SAMPLE_RATE).ravel() for samples in read_clips(clips))
    return dict(zip(clips, map(np.nan_to_num, rows), strict=True))


def features(clips, bench):
    rows = {}
    for group in bench.track(by_speaker(clips), description="Extracting eGeMAPS"):
        rows |= bench.run(egemaps, group)
    return np.array([rows[clip] for clip in clips])


def trials(training, tested, bench, among=None):
    """`among` limits its answers to some of the labels that it learnt."""
    machine = make_pipeline(StandardScaler(), SVC(class_weight="balanced"))
    machine.fit(features(training, bench), [clip.emotion for clip in training])
    scores = machine.decision_function(features(tested, bench))
    allowed = np.isin(machine.classes_, among or machine.classes_)
    answers = machine.classes_[np.where(allowed, scores, -np.inf).argmax(axis=1)].tolist()
    return [Trial(c.speaker, c.emotion, answer) for c, answer in zip(tested, answers, strict=True)]
