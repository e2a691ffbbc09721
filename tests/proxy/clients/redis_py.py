"""Uses redis-py as an application would."""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import redis  # type: ignore[import]

client = redis.from_url(os.environ["REDIS_URL"])

value = os.urandom(1_000_000)
client.set("large", value)
assert client.get("large") == value

pipeline = client.pipeline(transaction=False)
for _ in range(500):
    pipeline.incr("piped").get("piped")
assert pipeline.execute() == [reply for n in range(1, 501) for reply in (n, b"%d" % n)]


def increment(transaction: Any) -> None:
    """Loses counts unless WATCH sees the other threads' writes."""
    count = int(transaction.get("watched") or 0)
    transaction.multi()
    transaction.set("watched", count + 1)


with ThreadPoolExecutor(4) as threads:
    for _ in range(40):
        threads.submit(client.transaction, increment, "watched")
assert client.get("watched") == b"40"

# The first EVALSHA gets NOSCRIPT, upon which the client loads the script.
add = client.register_script("return redis.call('INCRBY', KEYS[1], ARGV[1])")
assert add(keys=["watched"], args=[2]) == 42
with client.lock("lock"):
    assert not client.lock("lock").acquire(blocking=False)

subscriber = client.pubsub()
subscriber.psubscribe("news.*")
messages = subscriber.listen()
assert next(messages)["type"] == "psubscribe"
assert client.publish("news.today", "hello") == 1
assert next(messages)["data"] == b"hello"
