"""Enqueues RQ jobs for a worker that is already waiting, and reads their results."""

import multiprocessing
import operator
import os
import time

import redis  # type: ignore[import]
import rq
import rq.command

URL = os.environ["REDIS_URL"]


def work() -> None:
    rq.Worker(["default"], name="adder", connection=redis.from_url(URL)).work()


worker = multiprocessing.get_context("fork").Process(target=work, daemon=True)
worker.start()
client = redis.from_url(URL)
while client.info("clients")["blocked_clients"] == 0:
    time.sleep(0.02)

queue = rq.Queue(connection=client)
first = queue.enqueue(operator.add, 1, 2)
second = queue.enqueue(operator.add, 3, 4, depends_on=first)
while not second.is_finished:
    time.sleep(0.02)
assert [job.return_value() for job in (first, second)] == [3, 7]

# The order goes by pub/sub, and the worker obeys it in the middle of a blocking pop.
rq.command.send_shutdown_command(client, "adder")
worker.join()
assert worker.exitcode == 0
