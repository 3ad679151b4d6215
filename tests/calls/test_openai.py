"""The official OpenAI client, against a server on the loopback address that often fails."""

import asyncio
import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import urace

openai = pytest.importorskip("openai")

ITEMS = range(150)
RIGHT = {
    name: np.random.default_rng(seed).random(150) < share
    for seed, (name, share) in enumerate({"small": 0.3, "medium": 0.5, "large": 0.9}.items())
}
OUTAGE_AT = 30  # answers


class Service(ThreadingHTTPServer):
    """Unless it is healthy, it fails some first attempts, and once fails all for a minute."""

    request_queue_size = 64

    def __init__(self, clock):
        super().__init__(("127.0.0.1", 0), Handler)
        self.clock, self.is_healthy = clock, False
        self.refusal = None
        self.lock, self.closing = threading.Lock(), threading.Event()
        self.asked, self.answered, self.faults = Counter(), Counter(), Counter()
        self.not_before, self.too_soon, self.back_at = {}, [], None

    def fault(self, call):
        now = self.clock.now()
        self.asked[call] += 1
        if now < self.not_before.get(call, 0):
            self.too_soon.append(call)
        if self.refusal:
            return self.refusal
        if self.is_healthy:
            return None
        if self.back_at is None and self.answered.total() >= OUTAGE_AT:
            self.back_at = now + 60
        if self.back_at is not None and now < self.back_at:
            return 503
        if self.asked[call] > 1:
            return None
        if len(self.asked) == 5:
            return "hang"
        if len(self.asked) % 9 == 0:
            self.not_before[call] = now + 20
            return 429
        return 500 if len(self.asked) % 7 == 0 else None


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        model, item = call = request["model"], int(request["messages"][0]["content"])
        with self.server.lock:
            fault = self.server.fault(call)
            self.server.faults[fault] += 1
            self.server.answered[call] += fault is None
        if fault == "hang":
            self.server.closing.wait(60)
            return
        message = {"role": "assistant", "content": "right" if RIGHT[model][item] else "wrong"}
        body = {"error": {"message": "no"}} if fault else {"choices": [{"message": message}]}
        self.send_response(fault or 200)
        self.send_header("Content-Type", "application/json")
        if fault == 429:
            self.send_header("Retry-After", "20")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@pytest.fixture
def service(clock):
    with Service(clock) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


def settings(service):
    address = f"http://127.0.0.1:{service.server_port}/v1"
    return {"base_url": address, "api_key": "unused", "max_retries": 0}


def question(model, item):
    return {"model": model, "messages": [{"role": "user", "content": str(item)}]}


def race_with_blocking_client(service, **options):
    direct = openai.DefaultHttpxClient(trust_env=False)  # no proxy
    with openai.OpenAI(**settings(service), http_client=direct) as client:
        create = client.chat.completions.create

        def scorer(model):
            return lambda item: (
                create(**question(model, item)).choices[0].message.content == "right"
            )

        return urace.race_items(ITEMS, {model: scorer(model) for model in RIGHT}, **options)


def race_with_async_client(service, **options):
    async def main():
        direct = openai.DefaultAsyncHttpxClient(trust_env=False)
        async with openai.AsyncOpenAI(**settings(service), http_client=direct) as client:
            create = client.chat.completions.create

            def scorer(model):
                async def score(item):
                    reply = await create(**question(model, item))
                    return reply.choices[0].message.content == "right"

                return score

            scorers = {model: scorer(model) for model in RIGHT}
            return await urace.race_items_async(ITEMS, scorers, **options)

    return asyncio.run(main())


@pytest.mark.parametrize("race", [race_with_blocking_client, race_with_async_client])
def test_a_wrong_key_is_not_tried_again(service, race):
    service.refusal = 401
    with pytest.raises(urace.ScorerError, match=r"after 1 attempt: Authentication.*cannot help"):
        race(service, retries=4, n_jobs=1)
    assert service.asked.total() == 1


@pytest.mark.parametrize("race", [race_with_blocking_client, race_with_async_client])
@pytest.mark.parametrize("retries", [2, 10])
def test_the_verdict_is_that_of_a_healthy_server_and_no_answer_is_paid_twice(
    service, clock, tmp_path, race, retries
):
    service.is_healthy = True
    healthy = race(service, n_jobs=4)
    needed = +service.answered
    for record in (service.asked, service.answered):
        record.clear()
    service.is_healthy = False

    options = {"journal": tmp_path / "calls", "timeout": 1.5, "n_jobs": 4, "on_error": "stop"}
    result = race(service, retries=retries, **options)
    if retries == 2:  # too few to outlast the minute, so come back after it
        assert (result.stopped, result.winner) == ("outage", None)
        clock.seconds += 60
        result = race(service, retries=retries, **options)
    assert all(service.faults[fault] for fault in (429, 500, 503, "hang"))
    assert (result.verdict, result.standings) == (healthy.verdict, healthy.standings)
    assert result.winner == "large"
    assert +service.answered == needed
    assert set(needed.values()) == {1}
    assert not service.too_soon
