import json

from tests.server.talking import (
    STOP,
    kinds,
    open_socket,
    play,
    ready,
    receive,
    until,
    until_closed,
)
from tests.serving import wait_for


def test_a_subscriber_sees_one_call_from_start_to_end(server, speech):
    with ready(server, "/v1/events", call_id="watched") as subscriber:
        play(server, speech, call_id="another")
        direct = play(server, speech, call_id="watched")
        events = until(subscriber, "call_ended")
    assert kinds(events) == ["call_started", *kinds(direct), "call_ended"]
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert {event["call_id"] for event in events} == {"watched"}
    assert events[1].items() >= direct[0].items()
    assert events[-1]["end_reason"] == "completed"


def test_types_filter_the_events(server, speech):
    with ready(server, "/v1/events", types="summary", call_id="filtered") as subscriber:
        play(server, speech, call_id="filtered")
        assert receive(subscriber)["type"] == "summary"
    with open_socket(server, "/v1/events", types="sumary") as subscriber:
        assert until_closed(subscriber)[0]["code"] == "invalid_request"


def test_a_call_is_listed_while_live_and_after(strict, speech):
    get = lambda path: strict.get(path, headers=strict.key).json()  # noqa: E731
    with ready(strict, call_id="a/b c", headers=strict.key) as socket:
        socket.send(speech)
        alert = until(socket, "alert")[-1]
        live = get("/v1/calls/a%2Fb%20c")
        assert (live["state"], live["summary"], live["alerts"]) == ("live", None, [alert])
        assert 0 <= live["heat"] <= 1
        assert live["heat_series"]
        assert live["stream_id"] in [call["stream_id"] for call in get("/v1/calls")["calls"]]
        socket.send(STOP)
        summary = until_closed(socket)[-1]
    ended = get(f"/v1/calls/{live['stream_id']}")
    assert (ended["state"], ended["summary"]) == ("ended", summary)
    assert get("/v1/calls/never")["code"] == "unknown_call"


def test_only_the_latest_ended_calls_are_kept(strict):
    for number in range(5):
        play(strict, b"", call_id=f"kept-{number}", headers=strict.key)
    wait_for(lambda: strict.get("/v1/calls/kept-1", headers=strict.key).status_code == 404)
    calls = strict.get("/v1/calls?state=ended", headers=strict.key).json()["calls"]
    assert [call["call_id"] for call in calls] == ["kept-4", "kept-3", "kept-2"]


def test_logs_are_json_with_call_ids(server):
    play(server, b"", call_id='logged "id"')
    lines = [json.loads(line) for line in server.log().splitlines()]
    messages = [line["message"] for line in lines if line.get("call_id") == 'logged "id"']
    assert messages == ["call started", "call ended"]
