import asyncio
import logging
from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from tests.serving import free_port, serve, wait_for
from tests.telephony import senders
from tests.telephony.calls import conversation
from tests.webhooks.receiver import SECRET, receiver
from timbrel.app.webhooks import Webhooks, WebhookSettings, sender

# Fires on any speech, whatever the model makes of it.
RULES = """
[[rule]]
name = "any"
measure = "arousal"
above = -0.999
seconds = 1
"""


@pytest.fixture
def hook():
    with receiver() as server:
        yield server


def test_a_calls_alert_and_summary_arrive_signed_even_as_the_server_stops(hook, tmp_path):
    (rules := tmp_path / "rules.toml").write_text(RULES)
    settings = {
        "TIMBREL_WEBHOOK_URLS": f"{hook.url}/204, {hook.url}/503/200?token=s3cret",
        "TIMBREL_WEBHOOK_SECRET": SECRET,
        "TIMBREL_WEBHOOK_RETRY_SECONDS": 600,
        "TIMBREL_DRAIN_SECONDS": 0,
    }
    call = senders.twilio(
        "CA1", conversation(), queue="réclamations", webhook_url=f"{hook.url}/201"
    )
    with serve("--model", "fusion", "--rules", rules, **settings) as server:
        with senders.watch(server, "CA1") as events, senders.dial(server, call) as connection:
            senders.send(connection, call.messages[:-1])
            wait_for(lambda: server.metric("timbrel_webhook_deliveries_total") == 1)
            wait_for(lambda: server.metric('timbrel_webhook_failures_total{reason="status"}') == 1)
            server.process.terminate()
        assert server.process.wait(30) == 0
        log = server.log()

    published = [event for event in events if event["type"] in ("alert", "summary")]
    delivered = [r.event for r in hook.received if r.path == "/204"]
    assert all(event.pop("timestamp").endswith("Z") for event in delivered)
    assert delivered == published
    assert [(e["type"], e["metadata"]["queue"]) for e in delivered] == [
        ("alert", "réclamations"),
        ("summary", "réclamations"),
    ]
    retried = [r.event["type"] for r in hook.received if r.path.startswith("/503")]
    assert retried.count("alert") == 2
    assert len({r.headers["webhook-id"] for r in hook.received}) == 2
    assert "/201" not in {r.path for r in hook.received}
    assert "answered with 503" in log
    assert "s3cret" not in log
    assert SECRET[6:] not in log


def deliver(urls, until, types=("alert",), **options):
    """Announce an event of each type, wait until `until()`, and stop."""

    async def run():
        switchboard = SimpleNamespace(listeners=[])
        named = {f"webhook_{name}": value for name, value in options.items()}
        named = {"webhook_retry_seconds": 0.001, "webhook_attempts": 3} | named
        settings = WebhookSettings(webhook_urls=urls, webhook_secret=SECRET, **named)
        async with Webhooks(switchboard, settings).running():
            for seq, kind in enumerate(types):
                switchboard.listeners[0](
                    {"type": kind, "call_id": "c", "stream_id": "s", "seq": seq}
                )
            await asyncio.to_thread(wait_for, until)
        assert (switchboard.listeners, len(asyncio.all_tasks())) == ([], 1)

    asyncio.run(run())


def reasons(caplog):
    return [record.reason for record in caplog.records if hasattr(record, "reason")]


@pytest.mark.parametrize(
    ("path", "attempts", "failures"),
    [
        ("/500/429/200", 3, ["status", "status"]),
        ("/drop/200", 2, ["connection"]),
        ("/500", 3, ["status", "status", "status", "gave_up"]),
        ("/307", 3, ["status", "status", "status", "gave_up"]),
        ("/410", 1, ["status", "gave_up"]),
    ],
)
def test_retries_are_bounded_and_keep_the_id_and_body(path, attempts, failures, hook, caplog):
    deliver([hook.url + path], lambda: len(hook.received) == attempts)
    assert reasons(caplog) == failures
    assert [r.event["type"] for r in hook.received] == ["alert"] * attempts
    assert len({(r.path, r.headers["webhook-id"], r.body) for r in hook.received}) == 1


def test_an_address_that_never_answers_times_out(hook, caplog):
    options = {"attempts": 1, "timeout_seconds": 0.2}
    deliver([f"{hook.url}/hang"], lambda: "gave_up" in reasons(caplog), **options)
    assert reasons(caplog) == ["timeout", "gave_up"]


def test_bad_addresses_hold_up_neither_a_good_one_nor_the_shutdown(hook, caplog, monkeypatch):
    monkeypatch.setattr(sender, "FLUSH_SECONDS", 0.2)
    urls = [f"{hook.url}/hang", f"http://127.0.0.1:{free_port()}", f"{hook.url}/200"]

    def settled():
        return len(hook.received) == 4 and reasons(caplog).count("gave_up") == 2

    deliver(urls, settled, ["window", "alert", "turn", "summary"], timeout_seconds=60)
    good = {r.event["type"] for r in hook.received if r.path == "/200"}
    assert good == {"alert", "summary"}
    assert reasons(caplog).count("shutdown") == 2


def test_a_full_queue_gives_up_its_oldest(hook, caplog):
    deliver([f"{hook.url}/200"], lambda: len(hook.received) == 2, ["alert"] * 5, max_pending=2)
    assert {r.event["seq"] for r in hook.received} == {3, 4}
    assert reasons(caplog) == ["queue_full"] * 3


def test_events_can_be_chosen_and_a_host_applications_log_holds_no_url(hook, caplog):
    caplog.set_level(logging.INFO)
    urls = [f"{hook.url}/200?token=s3cret"]
    deliver(urls, lambda: hook.received, ["summary", "alert"], events=["alert"])
    assert [r.event["type"] for r in hook.received] == ["alert"]
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize(
    ("urls", "secret", "cause"),
    [
        ("http://127.0.0.1/s3cret", "", "openssl rand"),
        ("http://127.0.0.1/", "whsec_s3cret!", "openssl rand"),
        ("http://127.0.0.1/", "whsec_s3cretAA", "16 bytes"),
        ("http://127.0.0.1/,127.0.0.1/s3cret", SECRET, "address 2"),
        ("file:///s3cret", SECRET, "address 1"),
        ("http://127.0.0.1:s3cret", SECRET, "address 1"),
    ],
)
def test_a_bad_setting_is_refused_without_being_shown(urls, secret, cause, monkeypatch):
    monkeypatch.setenv("TIMBREL_WEBHOOK_URLS", urls)
    monkeypatch.setenv("TIMBREL_WEBHOOK_SECRET", secret)
    with pytest.raises(ValidationError, match=cause) as error:
        WebhookSettings()
    assert "s3cret" not in str(error.value)
