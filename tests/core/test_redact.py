import json
import random
import re
import string
import textwrap
from pathlib import Path

import pytest

import fleetview
from fleetview.core.model.enums import Cause
from fleetview.core.model.records import Ending, Stop
from fleetview.core.model.screen import CellStyle, Span
from fleetview.core.model.values import Fault, SecretFingerprint, Subagent
from fleetview.core.text.fingerprints import Fingerprinter
from fleetview.core.text.redact import Redactor, fingerprint_secrets, mask_key_like, secrets_in

KEY = "made-up-Q7wErTy9uIoP3aSdFg5hJkLzXcVb8nM2"
STARS = "*" * len(KEY)
SALT = b"made-up salt"
BASE62 = string.ascii_letters + string.digits
ALPHABETS = [BASE62, BASE62 + "+/", BASE62 + "-_", "0123456789abcdef", BASE62 + "!#$%&()<=>?@^~"]
WORDY_SECRETS = [
    "mysecretpassword",
    "development-secret-key-9f8a7Qx2",
    "productionX7k2Lq9ZpasswordAb12",
    "administrator",
    "development_mode",
    "correct horse battery staple",
    "sk-ant-api03-Zx81KqPw0LmN4vTy7RbC",
    "authentication_token_4Zq8Lx0P",
]
SECRET_NAMES = [
    *("OPENAI_API_KEY", "OPENAI_API_KEY_2", "github_token", "apiKey", "APIKEY", "PGPASSWORD", "MYSQL_PWD", "DB_PASS"),
    *("SECRET_KEY_BASE", "TOKEN_FOR_CI", "Gpg_Passphrase", "npm_config__authToken", "KEY2", "VAULT_SECRET_ID"),
]
OTHER_NAMES = [
    *("KEYBOARD_LAYOUT", "MAX_OUTPUT_TOKENS", "API_KEY_FILE", "TOKEN_URL", "TOKENIZERS_PARALLELISM", "PWD", "OLDPWD"),
    *("SSH_AUTH_SOCK", "MONKEY", "SSH_PUBLIC_KEY", "API_KEY_HELPER_TTL_MS", "PASSWORD_STORE_DIR", "BYPASS", "PATH"),
]


def knowing(*secrets):
    redactor = Redactor()
    redactor.learn(secrets)
    return redactor


def recognising(*secrets):
    redactor = Redactor()
    redactor.learn_fingerprints(fingerprint_secrets(secrets, SALT), SALT)
    return redactor


def random_key(chance):
    prefix = chance.choice(["", "sk-ant-api03-", "ghp_", "/"])
    return prefix + "".join(chance.choices(chance.choice(ALPHABETS), k=chance.randint(24, 100)))


def rows_of(line, width):
    return [line[start : start + width] for start in range(0, len(line), width)]


def no_path(_):
    return False


@pytest.mark.parametrize("name", SECRET_NAMES)
def test_a_telling_word_in_any_part_and_case_names_a_secret(name):
    assert secrets_in({name: f" {KEY}\n"}, no_path) == {KEY}
    for form in ("{}={}", "export {}='{}'", '{{"{}": "{}"}}', "--env={}={}", "{}: {}"):
        assert mask_key_like(form.format(name, KEY)) == form.format(name, STARS)


@pytest.mark.parametrize("name", OTHER_NAMES)
def test_other_names_hold_no_secret(name):
    assert secrets_in({name: KEY}, no_path) == set()
    assert mask_key_like(f"{name}={KEY}") == f"{name}={KEY}"


@pytest.mark.parametrize(
    "value",
    ["/run/secrets/api_key", "~/.keys/x9Qz", "./k3Yz81.pem", "postgres", "100000000", ""],
)
def test_paths_and_short_plain_values_are_no_secrets(value):
    assert secrets_in({"API_KEY": value}, no_path) == set()


@pytest.mark.parametrize("value", ["config/very.secret.key", "my.long.passphrase.txt"])
def test_an_ending_like_a_files_does_not_make_a_password_a_path(value):
    assert secrets_in({"DB_PASSWORD": value}, no_path) == {value}
    assert secrets_in({"DB_PASSWORD": f"./{value}", "TLS_KEY": value}, no_path) == set()


def test_a_value_with_a_leading_slash_is_a_secret_unless_it_is_on_disk():
    value = "/Q7wErTy9/uIoP3aSdFg5hJk"
    assert secrets_in({"API_KEY": value}, no_path) == {value}
    assert secrets_in({"API_KEY": value}, lambda asked: asked == value) == set()


@pytest.mark.parametrize(
    ("url", "secrets"),
    [
        ("postgres://app:s3cr3t%21pw@db:5432/app", {"s3cr3t%21pw", "s3cr3t!pw"}),
        ("redis://:p@ss-w0rd-1@cache", {"p@ss-w0rd-1"}),
        (f"https://{KEY}@example.test/repository", {KEY}),
        (f"jdbc:postgresql://db/app?user=administrator&password={KEY}", {KEY}),
        ("postgres://postgres:postgres@localhost:5432/development", set()),
    ],
)
def test_the_secret_inside_a_url_is_found(url, secrets):
    assert secrets_in({"DATABASE_URL": url}, no_path) == secrets


@pytest.mark.parametrize("make_redactor", [knowing, recognising])
@pytest.mark.parametrize("seed", range(10))
def test_exactly_the_key_is_masked_however_it_is_wrapped_coloured_or_encoded(seed, make_redactor):
    chance = random.Random(seed)
    for _ in range(30):
        key = random_key(chance)
        lead = "word " * chance.randrange(9) + chance.choice(["KEY=", "Bearer ", '"', ""])
        width = chance.randint(10, 90)
        left, right = chance.choice([("", ""), ("     ", ""), ("│ ", " │"), ("| ", " |"), ("  ┃  ", "   \r")])
        colours = {chance.randrange(150): chance.choice(["\x1b[1;31m", "\x1b[0m"]) for _ in range(chance.randrange(9))}
        as_json = chance.random() < 0.3

        drawn = []
        for shown in (key, "*" * len(key)):
            cells = [colours.get(number, "") + cell for number, cell in enumerate(f"{lead}{shown} and so on")]
            drawn.append("\n".join(left + "".join(row) + right for row in rows_of(cells, width)))
        text, expected = map(json.dumps, drawn) if as_json else drawn

        assert make_redactor(key, random_key(chance)).mask(text) == expected


@pytest.mark.parametrize("make_redactor", [knowing, recognising])
@pytest.mark.parametrize("key", ["/Q7wE+rTy9/uIoP3aSd=", 'Q7wE"rTy9\\uIoP|3aSd', "Q7wErTy9äuIoP3aSd"])
def test_a_key_is_masked_inside_json_escapes_and_the_json_stays_valid(key, make_redactor):
    once = json.dumps(f"is\n{key}\nok").replace("/", "\\/").replace("+", "\\u002b").replace("=", "\\u003D")
    assert re.fullmatch(r"is\n\*+\nok", json.loads(make_redactor(key).mask(once)))
    assert re.fullmatch(r"is\n\*+\nok", json.loads(json.loads(make_redactor(key).mask(json.dumps(once)))))


@pytest.mark.parametrize("seed", range(10))
def test_no_piece_of_a_key_survives_beside_a_sidebar_and_a_gutter(seed):
    chance = random.Random(seed)
    for _ in range(20):
        key = "".join(chance.choices(BASE62, k=chance.randint(40, 90)))
        lead = "." * chance.randrange(30)
        rows = rows_of(lead + key, chance.randint(20, 40))
        masked = knowing(key).mask("\n".join(f"> {row:40}  Context" for row in rows))
        survivors = re.sub(r"Context|[>.*\s]", "", masked)
        # A piece of a dozen characters at most can happen to be spelt like a word.
        assert not survivors or (len(survivors) <= 12 and re.search("[a-z]{5}|[A-Z]{6}", survivors))
        assert masked.count("Context") == len(rows)


@pytest.mark.parametrize("ellipsis", ["…", "..."])
def test_a_key_that_is_cut_short_is_masked(ellipsis):
    redactor = knowing(KEY, "mysecretpassword")
    for length in range(9, len(KEY)):
        assert redactor.mask(f"run({KEY[:length]}{ellipsis})") == f"run({STARS[:length]}{ellipsis})"
        assert redactor.mask(f"{ellipsis}{KEY[-length:]}") == f"{ellipsis}{STARS[:length]}"
    assert redactor.mask(f"-p mysecretpassw{ellipsis}") == f"-p *************{ellipsis}"


@pytest.mark.parametrize("make_redactor", [knowing, recognising])
@pytest.mark.parametrize("seed", range(5))
def test_prose_made_of_a_secrets_words_is_unchanged_wherever_it_wraps(seed, make_redactor):
    chance = random.Random(seed)
    words = [
        "password",
        "secret",
        "development",
        "production",
        "authentication",
        "token",
        "key",
        "mode",
        "horse",
        "battery",
        "7",
        "Xylophone",
    ]
    words += ["def check(password):", "secret_key", "development…", "(production)", "sk-ant-api03-", "PASSWORD=x"]
    redactor = make_redactor(*WORDY_SECRETS)
    redactor.mask(" ".join(WORDY_SECRETS))
    for _ in range(40):
        text = textwrap.fill(" ".join(chance.choices(words, k=60)), chance.randint(12, 80))
        assert redactor.mask(text) == text


@pytest.mark.parametrize(
    ("secret", "text"),
    [
        ("prodpgsqlpassword", "def check(password):"),
        ("Xk9qzwdevelopmentvbxq7", "in development\nversions"),
        ("passwordxkqzt81Lm", "Enter password…"),
        ("MyTestUserData99!", "class UserData(TestUser):"),
    ],
)
def test_words_inside_an_unspeakable_secret_are_left_alone(secret, text):
    assert knowing(secret).mask(text) == text


def test_source_code_is_unchanged():
    chance = random.Random(0)
    redactor = knowing(*WORDY_SECRETS[1:], *(random_key(chance) for _ in range(300)))
    for path in sorted(Path(fleetview.__file__).parent.glob("host/*.py")):
        text = path.read_text()
        assert redactor.mask(text) is text


@pytest.mark.parametrize("make_redactor", [knowing, recognising])
@pytest.mark.parametrize("secret", ["administrator", "Infrastructure", "internationalization"])
def test_a_secret_that_is_a_word_is_masked_only_as_a_value(secret, make_redactor):
    redactor = make_redactor(secret)
    values = ["PW={} run", '{{"pw": "{}"}}', "a\n  {}\nb", "│ {} │", "db://me:{}@host", "password: {} was refused"]
    values += ["psql --password {} now", "mysql -p{} shop", "The password is `{}`.", "with the token '{}' set"]
    for form in [*values, "PW=\x1b[31m{}\x1b[0m"]:
        assert redactor.mask(form.format(secret)) == form.format("*" * len(secret))
    for form in ["ask the {}", "{} is set", "if {}:", "x = {}()", "x = {}s", "Note: {} is needed", "the\n{} is"]:
        assert redactor.mask(form.format(secret)) == form.format(secret)


@pytest.mark.parametrize(
    "secret", ["mysecretpassword", "hunter2!x", "пароль-секрет-7", "qzkvjwpmtrbx", "|pa55|w0rd|", "0" * 20]
)
def test_any_other_whole_secret_is_masked_anywhere(secret):
    assert knowing(secret).mask(f"try -p{secret} now") == f"try -p{'*' * len(secret)} now"


@pytest.mark.parametrize("make_redactor", [knowing, recognising])
@pytest.mark.parametrize("secret", ["correct-horse-battery", "BlueTigerMountain", "changemeplease", "passwordmanager"])
def test_a_password_of_several_words_is_masked_anywhere(secret, make_redactor):
    for form in ("psql --password {} now", "mysql -p{}", "It is `{}`.", "try {} again"):
        assert make_redactor(secret).mask(form.format(secret)) == form.format("*" * len(secret))


def test_an_address_under_a_plainly_secret_name_is_masked_and_its_public_part_is_not():
    address = f"https://hooks.example.com/services/T0A1/{KEY}"
    redactor = knowing(*secrets_in({"WEBHOOK_SECRET": address}, no_path))
    assert redactor.mask(f"post {address} or {KEY}") == f"post {'*' * len(address)} or {STARS}"
    public = "see https://hooks.example.com/services/help"
    assert redactor.mask(public) == public


@pytest.mark.parametrize(
    "assignment",
    [
        *("SECRETS_MANAGER_REGION=us-east-1", "KEY_VAULT_RESOURCE_GROUP=payments-api-v2", "SSH_KEY=id_ed25519"),
        *("TOKEN_COUNTER_MODEL=claude-opus-5-6", "GIT_CONFIG_KEY_0=safe.directory", "USE_AUTH=oauth2-proxy"),
        *("TOKEN_EXPIRES_AT=1735689600000", "TOKEN_ISSUER=https://login.example.com/v2.0", "JIRA_KEY=PROJ-1234"),
        *("AWS_CREDENTIALS=prod-profile-2", "SONAR_PROJECT_KEY=payments-service", "REQUIRED_KEYS=name,email,phone"),
        *("TOKEN_SLACK_CHANNEL=#deployments", "SECRETS_GLOB=**/*.secret.yaml", "S3_KEY=uploads/2024/report.csv"),
        "SECRET_ROTATION_ROLE=arn:aws:iam::123456789012:role/rotate",
    ],
)
def test_a_name_that_only_mentions_a_secret_needs_a_random_value(assignment):
    name, _, value = assignment.partition("=")
    assert secrets_in({name: value}, no_path) == set()
    assert secrets_in({name: KEY}, no_path) == {KEY}


@pytest.mark.parametrize(
    "assignment",
    [
        *("DB_PASSWORD_2=correct-horse-battery", "DB_PASSWORD_PROD=BlueTigerMountain", "BASIC_AUTH=admin:hunter2"),
        *("PASSWORD_FOR_CI=Summer2024!", "SIGNING_KEY=correct-horse-battery", "API_KEY_2=x8Kq2LmZ"),
    ],
)
def test_a_password_that_a_person_chose_is_a_secret(assignment):
    name, _, value = assignment.partition("=")
    assert secrets_in({name: value}, no_path) == {value}


def test_the_fields_of_json_are_judged_one_by_one():
    fields = {
        "auth_uri": "https://accounts.example.com/o/oauth2/auth",
        "client_email": "deploy@payments-api.iam.example.com",
        "private_key": KEY,
        "databases": [{"password": "correct-horse-battery", "port": 5432}],
    }
    assert secrets_in({"GOOGLE_CREDENTIALS": json.dumps(fields)}, no_path) == {KEY, "correct-horse-battery"}
    for whole in ('{"a": "correct-horse"}', '{"broken": "correct-horse', '{"a":' * 5000):
        assert secrets_in({"APP_SECRET": whole}, no_path) == {whole}


@pytest.mark.parametrize("seed", range(10))
def test_a_shortened_key_is_masked_by_its_fingerprints(seed):
    chance = random.Random(seed)
    for _ in range(20):
        key = chance.choice(["", "sk-ant-api03-", "/"]) + "".join(chance.choices(chance.choice(ALPHABETS), k=80))
        count = chance.randint(48, 79)
        form = chance.choice(["Bash(curl -H {}…)", "mysql -p{}... more", "key={}…\nNext", "(…{}) more", "at ...{}"])
        shown = key[:count] if "{}…" in form or "{}..." in form else key[-count:]
        width = chance.randint(20, 90)
        text, expected = ("\n".join(rows_of(form.format(part), width)) for part in (shown, "*" * count))
        assert recognising(key).mask(text) == expected


def test_more_of_a_key_is_masked_when_more_of_it_appears():
    redactor = recognising(KEY)
    assert redactor.mask(f"run {KEY[:24]}\nNext row") == f"run {STARS[:24]}\nNext row"
    assert redactor.mask(f"{KEY[:38]}…") == f"{STARS[:38]}…"
    assert redactor.mask(f"{KEY}, then") == f"{STARS}, then"


@pytest.mark.parametrize(
    "secret",
    [*WORDY_SECRETS[:6], "C0rr3ctH0rs3B4tt3rySt4pl3", "Q7wErTy9uIoP3aSd", "a1b2" * 10, "3f9a1c7e5b2d8046af"],
)
def test_no_end_that_could_be_guessed_is_fingerprinted(secret):
    assert [found.length for found in fingerprint_secrets([secret], SALT)] == [len(secret.replace(" ", ""))]


@pytest.mark.parametrize("width", range(8, 50, 3))
@pytest.mark.parametrize("secret", ["correct horse battery staple 7", "blue tiger hill", "x9!k Lq2#mm"])
def test_a_secret_with_spaces_is_masked_by_its_fingerprint(secret, width):
    redactor = recognising(secret)
    stars = re.sub(r"\S", "*", secret)
    for form in ("log in with '{}' today", "{}"):
        text, expected = (textwrap.fill(form.format(part), width) for part in (secret, stars))
        assert redactor.mask(text) == expected


def test_each_of_many_keys_with_one_prefix_is_masked_whole_and_cut_short():
    chance = random.Random(0)
    keys = ["sk-ant-api03-" + "".join(chance.choices(BASE62, k=40)) for _ in range(200)]
    redactor = knowing(*keys)
    for key in keys:
        assert redactor.mask(f"{key} {key[:20]}… sk-ant-api03-") == f"{'*' * 53} {'*' * 20}… sk-ant-api03-"


def test_a_passphrase_is_masked_with_its_spaces_kept():
    assert (
        knowing(*WORDY_SECRETS).mask("say correct horse\n  battery staple.") == "say ******* *****\n  ******* ******."
    )


def test_fingerprints_are_sorted_salted_and_keep_their_stored_form():
    fingerprints = fingerprint_secrets([KEY, "hunter2!x", KEY], SALT)
    assert fingerprints == (
        SecretFingerprint(9, "5aa64cc2"),
        SecretFingerprint(16, "tail:40:c14d144a"),
        SecretFingerprint(20, "head:40:2ad9937289ee"),
        SecretFingerprint(40, "1dd00d876660"),
    )
    assert fingerprint_secrets(["hunter 2!x"], SALT) == (SecretFingerprint(9, "spaced:5aa64cc2"),)
    stranger = Redactor()
    stranger.learn_fingerprints(fingerprints, b"another salt")
    assert stranger.mask(KEY) == KEY


def test_a_fingerprint_that_comes_later_is_sought_in_text_that_was_searched_before():
    redactor = recognising("hunter2!x")
    assert redactor.mask(KEY) == KEY
    redactor.learn_fingerprints(fingerprint_secrets([KEY], SALT), SALT)
    assert redactor.mask(KEY) == STARS


@pytest.mark.parametrize("way", ["known before", "known after", "recognised"])
def test_a_fingerprint_is_sought_only_until_its_secret_is_known(way, monkeypatch):
    fingerprints = fingerprint_secrets([KEY], SALT)
    redactor = knowing(KEY) if way == "known before" else Redactor()
    redactor.learn_fingerprints(fingerprints, SALT)
    if way == "known after":
        redactor.learn([KEY])
    if way == "recognised":
        redactor.mask(KEY)
    monkeypatch.delattr(Fingerprinter, "digest")
    redactor.learn_fingerprints(fingerprints, SALT)
    assert redactor.mask(f"{'a/b' * 30} {KEY[:20]}…") == f"{'a/b' * 30} {STARS[:20]}…"


@pytest.mark.parametrize("make_redactor", [knowing, recognising])
def test_strings_are_masked_inside_records_and_containers(make_redactor):
    def record(key):
        stop = Stop(1, Ending.FAILED, fault=Fault(Cause.LOGIN, f"bad key {key}."))
        return {"all": [stop, (Span(key, CellStyle()), 3, None)], key: Subagent(KEY, answer=key)}

    masked = make_redactor(KEY).mask_within(record(KEY))
    assert masked == record(STARS)
    assert isinstance(masked["all"][1][0], Span)
    clean = record("nothing of note")
    assert make_redactor(KEY).mask_within(clean) is clean


def test_a_value_that_cannot_be_searched_is_refused():
    with pytest.raises(TypeError, match="cannot mask the secrets in a set"):
        knowing(KEY).mask_within([{KEY}])


@pytest.mark.parametrize("form", ["sk-ant-{}", "Bearer {}", "MY_TOKEN={}", "AIza{}", "postgres://me:{}@db"])
def test_key_like_strings_are_masked_for_sharing(form):
    assert "a1a1" not in mask_key_like(f"see {form.format('a1' * 10)} here")


@pytest.mark.parametrize(
    "text", ["Invalid token: authentication failed", '{"key":12345678,"token":null,"secret":[1,2,3,4,5]}']
)
def test_masking_for_sharing_keeps_an_errors_words_and_json(text):
    assert mask_key_like(text) == text
