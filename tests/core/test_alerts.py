import numpy as np
import pytest

from timbrel.core.affect import AffectSpace
from timbrel.core.alerts import Rule, Watcher, parse_rules, read_rules
from timbrel.core.errors import TimbrelError
from timbrel.core.summary import ChannelTally

SPACE = AffectSpace(
    {"anger": {"arousal": 0.8, "valence": -0.8}, "neutral": {"arousal": 0, "valence": 0}}
)
RULE = Rule(name="hot", measure="anger", above=0.5, seconds=1.9, hysteresis=0.2, cooldown=10)


def windows(*stretches):
    """A window every 400 ms, for (seconds, anger score) stretches. No score means silence."""
    step = 0
    for seconds, anger in stretches:
        for _ in range(round(seconds / 0.4)):
            if anger is not None:
                span = {"channel": 0, "start": step * 2 / 5, "end": (step + 2) * 2 / 5}
                yield {"type": "window", **span, **SPACE.reading(np.array([anger, 1 - anger]))}
            step += 1


def alerts(rule, *stretches):
    watcher = Watcher(rule)
    return list(filter(None, (watcher.observe(window, 0.4) for window in windows(*stretches))))


def test_fires_once_the_span_is_full():
    [alert] = alerts(RULE, (60, 0.9))
    assert (alert["start"], alert["end"], alert["value"], alert["rule"]) == (0, 2.4, 0.9, "hot")


def test_a_brief_peak_does_not_fire():
    assert alerts(RULE, (4, 0.1), (0.8, 1.0), (4, 0.1)) == []


def test_pauses_do_not_count_and_a_long_one_starts_afresh():
    assert [a["end"] for a in alerts(RULE, (1.2, 0.9), (10, None), (0.8, 0.9))] == [12.4]
    assert alerts(RULE, (1.2, 0.9), (40, None), (0.8, 0.9)) == []


def test_fires_again_only_after_coming_back_past_the_hysteresis():
    assert len(alerts(RULE, (4, 0.9), (20, 0.4), (4, 0.9))) == 1
    assert len(alerts(RULE, (4, 0.9), (20, 0.2), (4, 0.9))) == 2


def test_the_cooldown_delays_the_next_alert():
    assert [a["end"] for a in alerts(RULE, (2, 0.9), (2, 0.0), (20, 0.9))] == [2.4, 12.4]


def test_a_rule_can_watch_a_dimension_from_below():
    rule = Rule(name="low", measure="valence", below=-0.5, seconds=1)
    assert [alert["value"] for alert in alerts(rule, (4, 0.9))] == [-0.72]
    assert alerts(rule, (4, 0.5)) == []


def test_a_rules_file_from_windows_reads_the_same(tmp_path):
    text = '[[rule]]\nname = "a"\nmeasure = "arousal"\nabove = 0.5\nseconds = 2\n'
    (tmp_path / "rules.toml").write_text(text, "utf-8-sig", newline="\r\n")
    expected = (Rule(name="a", measure="arousal", above=0.5, seconds=2),)
    assert read_rules(tmp_path / "rules.toml") == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[rule]", "not valid TOML"),
        ('[[rules]]\nname = "a"', "rules: Extra inputs"),
        ('[[rule]]\nname = "a"\nmeasure = "anger"\nseconds = 2', "rule 1: give either"),
        ('[[rule]]\nname = "a"\nmeasure = "anger"\nseconds = 2\nabove = 60', "rule 1 above"),
        ('[[rule]]\nname = "a"\nmeasure = "anger"\nseconds = 2\nabove = 0.5\n' * 2, "two rules"),
    ],
)
def test_mistakes_in_rules_are_named(text, cause):
    with pytest.raises(TimbrelError, match=cause):
        parse_rules(text)


def test_the_summary_of_a_long_call_finds_its_trend_and_its_peaks():
    tally = ChannelTally(SPACE, 0)
    call = [(1000, 0.0), (1000, None), (500, 0.1), (4, 0.7), (496, 0.1), (996, 0.6), (4, 1.0)]
    for window in windows(*call):
        tally.add_window(window, 0.4)
        tally.add_turn(window, 0.4)
    summary = tally.summary(4000)
    assert summary["speech_seconds"] == pytest.approx(3000)
    assert summary["emotion_seconds"] == pytest.approx({"anger": 1004, "neutral": 1996})
    talk = [quarter["speech_seconds"] for quarter in summary["trend"]]
    assert talk == pytest.approx([1000, 0, 1000, 1000], abs=13)
    assert [summary["trend"][index]["emotion"] for index in (0, 2, 3)] == ["neutral"] * 2 + [
        "anger"
    ]
    peaks = [(moment["start"], moment["heat"]) for moment in summary["heated_moments"]]
    assert peaks == [(3996, 0.8), (2500, 0.56), (3000, 0.48)]
