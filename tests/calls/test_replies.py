"""What a service says of trying again is heard, in the form that each client gives it."""

import time
from types import SimpleNamespace
from urllib.error import HTTPError

import pytest

from urace import ScorerError, race_items


def error(**attributes):
    made = Exception("no")
    vars(made).update(attributes)
    return made


def http(status, headers=(), **more):
    return error(response=SimpleNamespace(status_code=status, headers=dict(headers)), **more)


def aws(status, code, headers=()):
    about = {"HTTPStatusCode": status, "HTTPHeaders": dict(headers)}
    return error(response={"Error": {"Code": code, "Message": "no"}, "ResponseMetadata": about})


def google(status, *details):
    body = {"error": {"code": status, "details": list(details)}}
    return error(code=status, status="NO", details=body, response=None)


class UnreadError(Exception):
    """Its attributes raise, as those of a streamed reply may."""

    response = code = body = headers = property(lambda self: self.args[1])


def behind(inner, outer=RuntimeError, **links):
    """As if raised while ``inner`` was handled."""
    made = outer("the judge failed") if isinstance(outer, type) else outer
    for name, value in {"__context__": inner, **links}.items():
        setattr(made, name, value)
    return made


def race(raised, **options):
    """A race in which one scorer's first call raises."""
    pending = [raised]

    def score(item):
        if pending:
            raise pending.pop()
        return 1

    return race_items([1], {"a": score, "b": abs}, retries=4, **options)


FINAL = {
    **{str(status): http(status) for status in (400, 401, 404, 422)},
    "told not to": http(500, {"X-Should-Retry": "false"}),
    "no credit": http(429, body={"code": "insufficient_quota"}),
    "botocore": aws(400, "ValidationException"),
    "google-genai": google(400),
    "urllib": HTTPError("", 401, "no", {}, None),
    "aiohttp": error(status=401, headers=None),
    "as the cause": behind(None, ConnectionError, __cause__=http(401)),
}
PASSING = {
    **{str(status): http(status) for status in (408, 409, 429, 500, 529)},
    "Google's rate limit": http(403, body={"errors": [{"reason": "userRateLimitExceeded"}]}),
    "GitHub's rate limit": http(403, {"x-ratelimit-remaining": "0"}),
    "a wait of no time": http(400, {"Retry-After": "0"}),
    "attributes that raise": UnreadError("no"),
    "told to": http(400, {"x-should-retry": "true"}),
    "botocore": aws(400, "ThrottlingException"),
    "a fallback's answer is garbled": behind(http(400), ValueError),
    "a fallback's error is wrapped": behind(None, __cause__=behind(http(400), ValueError)),
    "a fallback from a day's wait is garbled": behind(http(429, {"retry-after": "86400"})),
    "from None": behind(http(401), __suppress_context__=True),
    "a fallback is busy": behind(http(401), http(503)),
    "a fallback times out": behind(behind(http(401), TimeoutError)),
    "a fallback from a day's wait": behind(http(429, {"retry-after": "86400"}), http(503)),
    "odd attributes": error(response={"ResponseMetadata": 1}, code=[], details=len, headers=3),
    "odd waits": http(429, {"retry-after": None}, body={"retryDelay": {"a": 1}}),
}
WAITS = {
    "botocore": aws(429, "ThrottlingException", {"retry-after": "90"}),
    "google-genai": google(429, {"violations": []}, {"retryDelay": "90.5s"}),
    "as the context": behind(http(429, {"Retry-After": "90"})),
    "from None": behind(http(429, {"Retry-After": "90"}), __suppress_context__=True),
    "behind a reply without it": behind(http(429, {"Retry-After": "90"}), http(429)),
    "under a status that refuses": http(400, {"Retry-After": "90"}),
}


@pytest.mark.parametrize("name", FINAL)
def test_what_no_retry_can_cure_is_not_tried_again(clock, name):
    with pytest.raises(ScorerError, match=r"after 1 attempt.*a retry cannot help") as caught:
        race(FINAL[name])
    assert "retries=" not in str(caught.value)
    assert clock.now() == 0


@pytest.mark.parametrize("name", PASSING)
def test_what_may_pass_is_tried_again(clock, name):
    assert race(PASSING[name]).calls == 3
    assert clock.now() <= 0.5


@pytest.mark.usefixtures("clock")
def test_a_race_run_again_in_the_handler_is_not_judged_by_the_old_refusal():
    try:
        race(http(401))
    except ScorerError:
        result = race(ValueError("a garbled answer"))
    assert result.calls == 3


@pytest.mark.parametrize("name", WAITS)
def test_a_wait_is_honoured(clock, name):
    assert race(WAITS[name]).calls == 3
    assert 90 <= clock.now() < 91


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="the zone cannot be changed")
@pytest.mark.parametrize("date", ["Thu Jan  1 00:01:30 1970", "Thu, 01 Jan 1970 00:01:30 -0000"])
@pytest.mark.parametrize("zone", ["EAST-9", "WEST+5"])
def test_a_date_without_a_zone_is_in_utc(clock, monkeypatch, date, zone):
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", zone)
            time.tzset()
            race(http(503, {"Retry-After": date}))
    finally:
        time.tzset()
    assert 90 <= clock.now() < 91


def test_a_refusal_given_the_worst_value_is_not_paid_for_again(tmp_path):
    options = {"on_error": "worst", "journal": tmp_path / "calls"}
    with pytest.warns(UserWarning, match="Nothing is certified"):
        first, again = race(http(400), **options), race(http(400), **options)
    assert (first.calls, again.calls_replayed, again) == (2, 2, first)
