import random
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from fleetview.core.credentials.resets import read_reset

BERLIN = ZoneInfo("Europe/Berlin")
NEW_YORK = ZoneInfo("America/New_York")
SEEN = "2026-10-02T13:00+02:00"  # a Friday

FORMATS = [
    ("You've hit your limit · resets 3pm", "2026-10-02T15:00+02:00"),
    ("resets 3:45pm", "2026-10-02T15:45+02:00"),
    ("resets 12am", "2026-10-03T00:00+02:00"),
    ("resets 8pm (UTC)", "2026-10-02T20:00Z"),
    ("resets 11pm (Asia/Tokyo)", "2026-10-02T23:00+09:00"),
    ("resets 3am (Asia/Tokyo)", "2026-10-03T03:00+09:00"),
    ("resets 9am (America/Argentina/Buenos_Aires)", "2026-10-02T09:00-03:00"),
    ("resets 3pm (Mars/Olympus)", "2026-10-02T15:00+02:00"),
    ("Claude usage limit reached. Resets at 2pm", "2026-10-02T14:00+02:00"),
    ("resets Mon 12:00am", "2026-10-05T00:00+02:00"),
    ("resets Fri 9am", "2026-10-09T09:00+02:00"),
    ("resets Oct 4, 6pm (UTC)", "2026-10-04T18:00Z"),
    ("resets Oct 26 at 1am (Europe/Lisbon)", "2026-10-26T01:00Z"),
    ("resets Oct 22 at 1am (Europe/Lisbon)", "2026-10-22T01:00+01:00"),
    ("resets Oct 8, 2027, 2:50am (UTC)", "2027-10-08T02:50Z"),
    ("resets Oct 8, 20:15", "2026-10-08T20:15+02:00"),
    ("resets Jan 2, 6pm (UTC)", "2027-01-02T18:00Z"),
    ("resets Sep 30, 6pm (UTC)", "2026-09-30T18:00Z"),
    ("spend limit reached (daily; resets 2026-10-09 00:00 UTC)", "2026-10-09T00:00Z"),
    ("Claude AI usage limit reached|1794801600", "2026-11-16T04:00Z"),
    ("resets 14:30", "2026-10-02T14:30+02:00"),
    ("continuing automatically at 3:45pm · esc to cancel", "2026-10-02T15:45+02:00"),
    ("Stop and wait for limit to reset 2. Wait here, then continue automatically at Oct 20, 1pm", "2026-10-20T11:00Z"),
    ("resets 9pm (UTC)\nset to continue automatically at 9pm", "2026-10-02T21:00Z"),
    ("or try again at 4:10 PM.", "2026-10-02T16:10+02:00"),
    ("Try again at Oct 26th, 2026 11:32 PM.", "2026-10-26T23:32+01:00"),
    ("Try again at Nov 1st, 2026 1:02\u202fAM.", "2026-11-01T01:02+01:00"),
    ("resets at 1:03 PM on 20 Oct", "2026-10-20T13:03+02:00"),
    ("try again in 5 days 22 hours 11 minutes.", "2026-10-08T11:11+02:00"),
    ("Access resets at 10:57 PM GMT-3.", "2026-10-02T22:57-03:00"),
    ("Access resets at 6:30 PM GMT+5:30.", "2026-10-02T18:30+05:30"),
    ("Access resets at 2:00 PM PDT. /stats model", "2026-10-02T14:00-07:00"),
    ("Your quota will reset after 22h58m31s.]", "2026-10-03T11:58:31+02:00"),
    ("Limit reached, resets in 2h13m", "2026-10-02T15:13+02:00"),
    ("Please retry in 12.5s", "2026-10-02T13:00:12.5+02:00"),
    ("Please retry in 500ms", "2026-10-02T13:00:00.5+02:00"),
    ("Suggested retry after 60s", "2026-10-02T13:01+02:00"),
    ("will reset when your monthly cycle ends on 10/13/2026.", "2026-10-13T00:00+02:00"),
    ("Try again in ~184 min.", "2026-10-02T16:04+02:00"),
    ("The limit resets in 1h 29m", "2026-10-02T14:29+02:00"),
    ("Your limit will reset at 2026-10-11 22:50:01 [retrying in 28s attempt #6]", "2026-10-11T22:50:01+02:00"),
    ("It will reset at 2026-10-30 16:11:46 +0800 CST.", "2026-10-30T16:11:46+08:00"),
    ("It will reset in 5 hours 23 minutes. To continue", "2026-10-02T18:23+02:00"),
    ("It will reset in 3 days. [retrying in 9h attempt #2]", "2026-10-05T13:00+02:00"),
    ("Subscription quota exceeded. Retry in 45 minutes.", "2026-10-02T13:45+02:00"),
    ("[retrying in 6h16m attempt #1]", "2026-10-02T19:16+02:00"),
    ("[retrying in 73801s attempt #1]", "2026-10-03T09:30:01+02:00"),
    ('{"type":"usage_limit_reached","resets_at":1794801600}', "2026-11-16T04:00Z"),
    ('{"type":"usage_limit_reached","resets_in_seconds":600}', "2026-10-02T13:10+02:00"),
]


def at(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(("text", "expected"), FORMATS)
def test_a_format_is_read_wherever_it_wraps(text, expected):
    for cut in range(len(text)):
        assert read_reset(f"{text[:cut]}\n  {text[cut:]}", at(SEEN), BERLIN) == at(expected)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "try again later.",
        "Credit balance is too low at 3pm",
        "wait for limits to reset (every 5h and every week.)",
        "Stop and wait for limit to reset 2. Upgrade",
        "Free usage exceeded [retrying in 28s attempt #6]",
        "resets 25:00",
        "resets 13pm",
        "resets Feb 30, 6pm",
        "resets in 2 months",
    ],
)
def test_no_reset_is_made_up(text):
    assert read_reset(text, at(SEEN), BERLIN) is None


@pytest.mark.parametrize(
    ("text", "seen", "expected"),
    [
        ("resets 11am", "2026-10-02T11:00:20-04:00", "2026-10-02T11:00-04:00"),
        ("resets 11am", "2026-10-02T12:10-04:00", "2026-10-02T11:00-04:00"),
        ("resets 11am", "2026-10-02T16:00-04:00", "2026-10-03T11:00-04:00"),
        ("resets 11:55pm", "2026-10-03T00:05-04:00", "2026-10-02T23:55-04:00"),
        ("resets Fri 11am", "2026-10-02T11:05-04:00", "2026-10-02T11:00-04:00"),
        ("resets Dec 31, 11pm", "2027-01-01T00:05-05:00", "2026-12-31T23:00-05:00"),
        ("resets 4am", "2026-03-07T23:00-05:00", "2026-03-08T04:00-04:00"),
        ("resets 2:30am", "2026-03-07T23:00-05:00", "2026-03-08T03:30-04:00"),
        ("resets 4am", "2026-10-31T23:00-04:00", "2026-11-01T04:00-05:00"),
        ("resets 1:30am", "2026-11-01T01:00-04:00", "2026-11-01T01:30-04:00"),
        ("resets 1:30am", "2026-11-01T01:10-05:00", "2026-11-01T01:30-05:00"),
    ],
)
def test_a_reset_that_just_passed_and_daylight_saving(text, seen, expected):
    assert read_reset(text, at(seen), NEW_YORK) == at(expected)


def test_letters_mean_the_agents_own_zone_where_it_uses_them():
    seen = at("2026-10-02T13:00+08:00")
    assert read_reset("resets at 3:00 PM CST", seen, ZoneInfo("Asia/Shanghai")) == at("2026-10-02T15:00+08:00")


def test_a_written_time_reads_back_in_any_zone():
    rng = random.Random(1)
    for _ in range(500):
        zone = ZoneInfo(rng.choice(["Asia/Kolkata", "America/Los_Angeles", "Europe/Lisbon", "Pacific/Auckland"]))
        seen = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=rng.randrange(365 * 24 * 60))
        wait = timedelta(minutes=rng.randrange(1, rng.choice([20 * 60, 7 * 24 * 60])))
        reset = (seen + wait).astimezone(zone)
        day = f"{reset:%b} {reset.day}, " if wait > timedelta(hours=20) else ""
        text = f"resets {day}{reset:%I:%M%p} ({zone.key})"
        assert read_reset(text, seen.timestamp(), UTC) in (reset.timestamp(), reset.replace(fold=0).timestamp())


def test_mangled_text_never_raises():
    rng = random.Random(2)
    for _ in range(3000):
        letters = list(rng.choice(FORMATS)[0])
        for _ in range(3):
            letters[rng.randrange(len(letters))] = rng.choice(
                ["9999", "0", "/", "(", "-", ":", "..", "٣", "İ", "ſ", ""]
            )
        assert isinstance(read_reset("".join(letters), at(SEEN), BERLIN), float | None)
