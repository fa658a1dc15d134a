"""A quarantine follows its folder or key to whichever name the settings give it."""

import pytest
from msgspec.structs import replace

from fleetview.core.credentials.names import ChosenName, with_chosen_names
from fleetview.core.model.credential import CredentialState
from fleetview.core.model.view import Quarantine

KEY = "claude:key:abc"
FOLDER = "claude:folder:/work"
LIMIT = Quarantine("watcher", "limit", 0)
STORED = CredentialState("old", "claude", (KEY,), quarantines=(LIMIT,), tokens=7)
TEAM = ChosenName("team", "claude", fingerprint="abc")


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        (TEAM, {KEY}),
        (ChosenName("team", "claude"), set()),
        (ChosenName("team", "claude", "/work"), {FOLDER, f"{FOLDER}:acme"}),
        (ChosenName("team", "claude", "/work", provider="acme"), {f"{FOLDER}:acme"}),
    ],
)
def test_a_name_stands_for_its_own_key_or_folder_and_no_other(entry, expected):
    keys = [KEY, "claude:key:abcd", "codex:key:abc", FOLDER, f"{FOLDER}:acme", f"{FOLDER}2"]
    assert {key for key in keys if entry.stands_for(key)} == expected


def test_a_credential_takes_its_history_to_a_new_name_and_is_found_by_both():
    known = with_chosen_names({"old": STORED}, [TEAM])
    assert known.by_name == {"team": replace(STORED, name="team")}
    assert known.get("old") == known.get("team") == known.by_name["team"]
    assert (known.present_name("old"), known.present_name("other"), known.get(None)) == ("team", "other", None)


def test_a_name_that_only_the_settings_know_is_a_healthy_credential():
    assert with_chosen_names({}, [TEAM]).by_name == {"team": CredentialState("team", "claude")}


def test_a_name_with_a_history_keeps_it_and_gains_the_quarantine():
    team = CredentialState("team", "claude", (FOLDER,), tokens=1)
    known = with_chosen_names({"old": STORED, "team": team}, [TEAM])
    assert known.by_name == {"team": replace(team, account_keys=(FOLDER, KEY), quarantines=(LIMIT,))}


def test_a_credential_stays_for_the_keys_that_have_no_other_name():
    known = with_chosen_names({"old": replace(STORED, account_keys=(FOLDER, KEY))}, [TEAM])
    assert (known.get("old").account_keys, known.get("team").account_keys) == ((FOLDER,), (KEY,))
    assert known.get("old").quarantines == known.get("team").quarantines == (LIMIT,)


def test_all_of_a_credentials_keys_can_move():
    chosen = [TEAM, ChosenName("home", "claude", "/work")]
    known = with_chosen_names({"old": replace(STORED, account_keys=(FOLDER, KEY))}, chosen)
    assert {name: state.account_keys for name, state in known.by_name.items()} == {"team": (KEY,), "home": (FOLDER,)}


def test_a_name_that_is_given_to_another_key_leaves_its_quarantine_behind():
    known = with_chosen_names({"old": STORED}, [TEAM, ChosenName("old", "codex", fingerprint="new")])
    assert (known.get("old"), known.get("team").quarantines) == (CredentialState("old", "codex"), (LIMIT,))
