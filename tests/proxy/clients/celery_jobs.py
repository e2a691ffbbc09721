"""Runs Celery tasks, with Redis as the broker and as the store of results."""

import multiprocessing
import os

import celery

app = celery.Celery(broker=os.environ["REDIS_URL"], backend=os.environ["REDIS_URL"])


@app.task  # type: ignore[misc]
def total(numbers: list[int]) -> int:
    return sum(numbers)


def work() -> None:
    # Mingling only waits a second for other workers, and the solo pool leaves no process behind.
    app.worker_main(["worker", "--pool=solo", "--without-mingle"])


worker = multiprocessing.get_context("fork").Process(target=work)
worker.start()
try:
    parts = [total.s([n, n]) for n in range(10)]
    assert celery.chord(parts)(total.s()).get(timeout=50) == 90
    assert app.control.ping(limit=1, timeout=50)
finally:
    worker.kill()
