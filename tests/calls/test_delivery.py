import asyncio
import json
import threading
import time

from hypothesis import given, settings
from hypothesis import strategies as st

from timbrel.app.calls.claims import Claims
from timbrel.app.calls.links import RedisLink
from timbrel.app.calls.records import Directory, current_heat
from timbrel.app.calls.scheduler import Scheduler
from timbrel.app.calls.sharing import Sharing
from timbrel.app.calls.subscribers import BACKLOG, Subscribers


def test_a_slow_subscriber_is_told_how_much_it_missed():
    async def read_late():
        subscribers = Subscribers()
        with subscribers.subscribe(None) as subscription:
            for seq in range(BACKLOG + 7):
                subscribers.deliver({"type": "window", "call_id": "a", "seq": seq})
            return [json.loads(await subscription.get()) for _ in range(BACKLOG + 1)]

    notice, *events = asyncio.run(read_late())
    assert notice == {"type": "missed", "count": 7}
    assert [event["seq"] for event in events] == list(range(7, BACKLOG + 7))


def test_jobs_run_by_due_time_and_ahead_of_an_upload():
    order, scheduler = [], Scheduler()
    began, queued = threading.Event(), threading.Event()

    def upload():
        with scheduler.taking_turns() as give_way:
            began.set()
            queued.wait()
            time.sleep(0.05)  # a block that outlasts its turn
            give_way()
            order.append("upload")

    async def run():
        uploading = asyncio.create_task(asyncio.to_thread(upload))
        await asyncio.to_thread(began.wait)
        scheduler.submit(0, queued.wait)
        for due in (3, 1, 2):
            scheduler.submit(due, lambda due=due: order.append(due))
        queued.set()
        await uploading

    with scheduler.running():
        asyncio.run(run())
    assert order == [1, 2, 3, "upload"]


def test_heat_fades_in_silence():
    record = {"heat_series": [(10.0, 0.8)]}
    assert [current_heat(record, seconds) for seconds in (10, 30, 600)] == [0.8, 0.4, 0]


def test_ended_calls_are_forgotten_by_age():
    directory = Directory(keep_calls=10, keep_seconds=60)
    for name, age in (("old", 61), ("recent", 1)):
        directory.store({"stream_id": name, "state": "ended", "ended_at": time.time() - age})
    directory.forget_old()
    assert list(directory.ended) == ["recent"]


def test_workers_share_claims_through_a_folder(tmp_path):
    one, other = Claims(), Claims()
    one.folder = other.folder = tmp_path
    claims = [(one, "a", 60), (one, "a", 60), (other, "a", 60), (other, "../b", -5)]
    assert [asyncio.run(who.claim(*what)) for who, *what in claims] == [True, False, False, True]
    one.forget_expired()
    assert len(list(tmp_path.iterdir())) == 1


names = st.sampled_from(["records", "events", "durations", "wanted", "stream_id", "state", "live"])
values = st.recursive(
    st.none() | st.integers(0, 2) | names,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(names, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, database=None)
@given(st.dictionaries(names, values), st.binary())
def test_a_stray_message_on_the_channel_harms_nothing(content, noise):
    directory = Directory(10, 60)
    sharing = Sharing(directory, Subscribers())
    heading = {"worker": "w", "server": "s", "number": 0, "events_before": 0}
    for data in (noise, json.dumps(content).encode(), json.dumps(heading | content).encode()):
        sharing.receive(RedisLink("redis://localhost", "unused"), data)
    assert directory.listing(None, 10) == []
