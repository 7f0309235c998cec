"""Secrets stay out of the store, and those that are in it aren't shown. All values are made up."""

import json
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kenning.mirrors.index import index_mirror
from kenning.text import secrets
from kenning.text.secrets import context, describe_secret, mask_live_secrets, mask_secrets, tokens
from tests.support.hooks import prompt, told
from tests.support.team import every_object

PASSWORD = "Velvet" + "Otter7" + "q2"
RANDOM = "q7ZkP2xv" + "Lm9TbR4w" + "Yh3NcJ8d" + "Fs6GtV1e"
HEX = "3f9a1c7e" + "5b2d8046" + "a1c9e7f3" + "0b5d2468"
UUID = "0b5d2468-3f9a-4c7e-9b2d-8046a1c9e7f3"
SAID = f"the password for the staging db is {PASSWORD}"


@pytest.fixture(params=["few texts", "many texts"])
def screens(request, monkeypatch):
    """A process that has read many texts screens them first, which must hide no secret."""
    for screen in (secrets._SCREEN, tokens._SCREEN):
        monkeypatch.setattr(screen, "_asked", 0)
        monkeypatch.setattr(screen, "_search", None)
        if request.param == "many texts":
            screen.compile()


def test_the_screen_passes_over_plain_words_but_no_secret_among_odd_characters(screens, request):
    is_compiled = "many" in request.node.name.rpartition("[")[2]
    assert secrets._SCREEN.lets_through("The heron nests in May.") != is_compiled
    for text in (f"\ud800 é {SAID.upper()}", f"\0 ghp_{RANDOM[:16]}", f"zq_{RANDOM}\udfff"):
        assert secrets.MASK in mask_secrets(text)


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("DB_PASS={}", PASSWORD),
        ("export ENCRYPTION_KEY={}", HEX),
        ("AccountName=demo;AccountKey={};EndpointSuffix=example.org", RANDOM + "=="),
        ("Server=db;Pwd={};", PASSWORD),
        ("SESSION_TOKEN={} next", RANDOM * 20),
        ('"clientSecret": "{}",', RANDOM),
        ('\\"password\\": \\"{}\\"', PASSWORD),
        ("<password>{}</password>", PASSWORD),
        ("- name: DB_PASSWORD\n  value: {}", PASSWORD),
        ("HEROKU_API_KEY={}", UUID),
        ("https://example.org/?access_token={}&page=2", RANDOM),
        ("amqp://app:{}@queue/main", PASSWORD),
        ("sshpass -p '{}' ssh host", PASSWORD),
        ("docker login -u ci -p {} registry", PASSWORD),
        ("mysql -P 3306 -p{} shop", PASSWORD),
        ("echo {} | docker login --password-stdin", PASSWORD),
        ("deploy --client-secret {}", RANDOM),
        ("Authorization: Token {}", HEX),
        ("{}", "https://hooks.slack" + ".com/services/T04K7QZ2M/B07XW3RT9/" + RANDOM[:24]),
        ("use {} here", "gsk" + "_" + RANDOM + RANDOM[:20]),
        ("use {} here", "SG" + f".{RANDOM[:22]}.{RANDOM}{RANDOM[:11]}"),
        ("use {} here", HEX + "-us14"),
        ("The password for the staging db is {}.", PASSWORD),
        ("use {} as the password", PASSWORD),
        ("CREATE USER app IDENTIFIED BY '{}';", PASSWORD),
        ("The password for the staging db is {}", "84920173"),
        ("password: {}", "849201"),
        ("postgres://app:{}@db/main", "84920173"),
        ('DB_PASSWORD="{}"', "my dog has 9 fleas"),
        ('{{"password": "{}"}}', "purple otters juggle badly"),
        ('The admin password is "{}"', "correct horse battery staple"),
        ("use '{}' as the passphrase", "correct horse battery staple"),
        ("sshpass -p '{}' ssh host", "purple otters juggle"),
        ("Cookie: session={}", RANDOM[:18]),
        ("Set-Cookie: theme=dark; connect.sid={}; Path=/", RANDOM),
        ("curl --cookie 'auth_token={}' host", HEX),
        ("dotnet nuget push a.nupkg -k {} -s feed", RANDOM.lower()),
        ("steamcmd.sh +login builder {} +quit", PASSWORD),
        (r"net use Z: \\files\share {} /user:corp\ann", PASSWORD),
        (r"net use \\files\share /user:ann {}", PASSWORD),
        ("sqlplus -s app/{}@db", PASSWORD),
    ],
)
def test_only_the_value_is_masked(template, value, screens):
    text, masked = template.format(value), template.format("[secret]")
    assert mask_secrets(text) == mask_live_secrets(text) == mask_secrets(masked) == masked
    assert value not in describe_secret(text)


@pytest.mark.parametrize(
    "text",
    [
        f"commit {HEX}{HEX[:8]}, request {UUID}, toolu_01{RANDOM[:22]}",
        f'"integrity": "sha512-{RANDOM}{RANDOM}=="',
        f'cache_key = "{HEX}"',
        f'public_key = "{RANDOM}"',
        "DB_PASS=$DB_PASS TOKEN=${TOKEN} PASSWORD_FILE=/run/secrets/db2 MAX_TOKENS=4096",
        "password: ${{ secrets.DB_PASSWORD }}",
        'docker login -p "$PASSWORD" && docker run -p 8080:80 app',
        "API_KEY=your-api-key-here",
        'password = os.environ["DB_PASSWORD"]',
        "secret_key: Ed25519PrivateKey",
        "The password is hashed with argon2id, and the token is expired.",
        "the password for the staging db is in 1Password",
        "The timeout for the password is 259200 seconds",
        '"password": "Enter your password", "confirmPassword": "once more to be sure"',
        'password: "must be at least 8 characters"',
        '"password": "Mot de passe"',
        "Cookie: theme=solarized2; session=<id>",
        "steamcmd +login anonymous +app_update 740",
        r"net use Z: \\files\share /persistent:yes",
        "sqlplus / as sysdba, or sqlplus app/$PASSWORD@db",
    ],
)
def test_look_alikes_stay(text):
    assert mask_secrets(text) == text


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("user,password\nadmin,{0}\nroot,{0}", PASSWORD),
        ("user, password\nadmin, {0}\n", "48291736"),
        ('Logins,,\r\n"Note","Password","Site"\r\n"a, b\nc","{0}","x"\r\n', f"{PASSWORD},x"),
        ("Login;Pass\nadmin;{0}\n", PASSWORD),
        ("USER,DB_PASSWORD_STAGING,Password prod\nadmin,{0},{0}\n", PASSWORD),
        ("user,token,auth\nadmin,{0},{0}\n", RANDOM),
        ("user,token\nadmin,{0}\n", UUID),
        ("user,secret\nadmin,{0}\n", f"0x{(HEX * 2)[:40]}"),
        ("user,API token,SECRET_VALUE\nadmin,{0},{0}\n", "Xk39fjA02mq"),
        ("password\tuser\n{0}\tadmin\n", PASSWORD),
        ("Here it is, as you asked, in full:\nname,client_secret\napp,{0}\n", HEX),
        ("| Service | **API key** |\n|---|---|\n| a \\| b | `{0}` |\n", RANDOM),
        (
            "As of | May\nHost | Password (prod) | Note\na | {0}\n\nStaging\n | {0} | old\n",
            PASSWORD,
        ),
        ("--- sheet Keys ---\nPassword\n{0}\n{0}\n", PASSWORD),
        (" name | passwd\n------+-------\n app  | {0}\n(1 row)\n", PASSWORD),
        ("     1\tuser,password\n     2\tadmin,{0}\n", PASSWORD),
    ],
)
def test_values_below_a_credentials_header_are_masked(template, value, screens):
    text, masked = template.format(value), template.format("[secret]")
    assert mask_secrets(text) == mask_live_secrets(text) == mask_secrets(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "| Field | Means |\n|---|---|\n| password | Login |\n| address_line1 | Street |\n",
        "| password | Login |\n| address_line1 | Street |\n",
        "Field | Means\npassword | Login\naddress_line1 | Street\n",
        "password,string\naddress_line1,string\n",
        "password | What they sign in with\naddress_line1 | Street\n",
        "| | user | password |\n|-|-|-|\n| Type | text | varchar(255) |\n| Rule | | 8 or more |\n",
        "user,password\na,$DB_PASS\nb,<yours>\nc,unchanged\nd,\n",
        f"key,password_hash,token_id\n{RANDOM},{HEX},{UUID}\n",
        "| Token | Value |\n|-|-|\n| `fontSizeBase200` | 12 |\n| heading2XlFontSize1 | 40 |\n",
        "token,lemma\nCOVID-19,covid\n",
        "model,Time to first token,Cost per token\nsmall,123.45ms,1.5e-06\n",
        f"block,token\n1,0x{(HEX * 2)[:40]}\n",
        "| Service | Auth |\n|-|-|\n| api | OAuth2.0+PKCE |\n| store | AWS4-HMAC-SHA256 |\n",
        "USER,PASSWORD_LAST_SET,PASS_DATE\nadmin,1704448800,20240105\n",
        "User,Changed password\nadmin,2024-01-05T10:00:00Z\nroot,05-Jan-2024\n",
        "| Model | User | PASS@1 |\n|-|-|-|\n| small | ann | 67.0(n=200) |\n",
        "| Client | Password |\n|-|-|\n| web | v1.2.3-beta1 |\n| app | 至少8个字符且包含字母 |\n",
        "Pass | Runs\nmem2reg-late | 4\n",
        "user | password\n--- sheet Parts ---\nfan | Model3000b\n",
        "user | password\n\nPart | Model | Count\nfan | Model3000b | 2\n",
        "NAMES = [\n    'password',\n    'addressLine1',\n]\n",
        "from forms import (\n    user, password,\n    city, addressLine1,\n)\n",
    ],
)
def test_other_tables_stay(text):
    assert mask_secrets(text) == text


def test_a_password_column_is_never_stored(project):
    project.add("accounts.csv", f"service,user,password\nheron,admin,{PASSWORD}\n")
    assert "heron,admin,[secret]" in json.dumps(project.recall("heron admin"))
    assert PASSWORD.encode() not in project.stored_bytes()
    assert "modified" not in json.dumps(project("source", "status", 1))


@given(
    st.lists(st.sampled_from([SAID, "key", "=", '"', "\\n", "\n", " ", "İ", "://", "-p", RANDOM]))
)
def test_masking_a_file_keeps_its_lines(pieces):
    text = "".join(pieces)
    assert mask_live_secrets(text).count("\n") == text.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        "The password is 12345678",
        "password=111111",
        'PASSWORD="my secret password"',
        "PASSWORD_ITERATIONS=600917 and pass: 120394",
    ],
)
def test_stock_numbers_and_phrases_are_examples(text):
    assert describe_secret(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "The password for the staging db is 84920173",
        'DB_PASSWORD="my dog has 9 fleas"',
        'The admin password is "correct horse battery staple"',
        f"Cookie: session={RANDOM[:18]}",
    ],
)
def test_a_fact_with_a_number_passphrase_or_cookie_is_refused(project, text):
    assert project.code("remember", text) == "possible_secret_detected"


def test_a_fact_or_page_with_a_live_password_is_refused_but_an_example_is_not(project):
    assert project.code("remember", SAID) == "possible_secret_detected"
    error = project.error("page", "put", "db", "--file", "-", stdin=SAID)
    assert error["code"] == "possible_secret_detected"
    assert PASSWORD not in json.dumps(error)
    example = "Locally, use postgres://postgres:postgres@localhost"
    assert project.remember(example)["statement"] == example


@pytest.mark.parametrize(
    "name", ["prod.env", "main.tfvars", "x.auto.tfvars.json", "secrets.yml", "app-secrets.yaml"]
)
def test_files_of_credentials_are_refused_as_dot_env_is(project, name):
    assert project.add(name, "region = north\n")["created"] == 0
    assert (
        project.code("remember", "It is north", "--cite", f"{name}:1") == "possible_secret_detected"
    )


@pytest.mark.parametrize("name", ["prod.env.example", "secrets.py", "vite.env.ts", "secrets.md"])
def test_templates_and_code_are_not(project, name):
    assert project.add(name, "region = north\n")["created"] == 1


def test_a_file_is_stored_with_its_examples_and_without_its_live_password(project):
    project.write("db.md", f"Try password=hunter22\nDB_PASS={PASSWORD}\nEnd\n")
    fact = project.remember("The heron database needs a login", "--cite", "db.md:1-2")
    assert fact["citations"][0]["quote"] == "Try password=hunter22\nDB_PASS=[secret]"
    assert PASSWORD.encode() not in project.stored_bytes()

    def freshness():
        return project("evidence", "fact", fact["id"])["exhibits"][0]["freshness"]

    assert freshness() == "current"
    assert "modified" not in json.dumps(project("source", "status", 1))
    project.write("db.md", f"New\nTry password=hunter22\nDB_PASS={PASSWORD}\nEnd\n")
    assert freshness() == "moved"
    project.write("db.md", "Try password=hunter22\nDB_PASS=$FROM_VAULT\nEnd\n")
    assert freshness() == "changed"


@pytest.mark.parametrize("rule", ["local/", "*.ini"])
def test_a_quote_from_an_ignored_file_is_masked_as_a_transcript_is(project, rule):
    project.git("init")
    project.write(".gitignore", rule)
    project.write("local/db.ini", "password=hunter22\n")
    fact = project.remember("The login is set locally", "--cite", "local/db.ini:1")
    assert fact["citations"][0]["quote"] == "password=[secret]"
    assert b"hunter22" not in project.stored_bytes()


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("events.jsonl", '{"type":"user.message","data":{"content":"heron\\nLINE"}}\n'),
        ("task.json", '[{"role":"user","content":[{"type":"text","text":"heron LINE"}]}]'),
        ("old.md", "# aider chat started at 10:00\n\n#### heron LINE\n"),
        ("a.md", "_**User (2026-03-01)**_\n\nheron LINE\n\n_**Agent**_\n\nDone.\n"),
        ("b.txt", "You: heron LINE\nAssistant: Done.\n"),
    ],
)
def test_a_file_that_looks_like_a_transcript_is_masked_as_one(project, name, template):
    line = "DB_PASS=hunter22 and " + "ghp" + "_" + RANDOM
    project.add(name, template.replace("LINE", line))
    assert "DB_PASS=[secret] and [secret]" in project.texts("heron")[0]
    assert b"hunter22" not in project.stored_bytes()


@contextmanager
def older_rules(monkeypatch):
    """As a version that knew only the certain shapes, and so had an index of another format."""
    with monkeypatch.context() as patch:
        patch.setattr(context, "secrets_in_context", lambda *_: ())
        patch.setattr(secrets, "_clean", set())
        patch.setattr(index_mirror, "FORMAT", index_mirror.FORMAT - 1)
        yield


def test_what_was_stored_earlier_is_shown_masked_until_it_is_erased(project, monkeypatch):
    with older_rules(monkeypatch):
        project.write_rows("chat.jsonl", [{"id": "1", "role": "user", "text": f"Note: {SAID}"}])
        project.write("db.md", f"Staging: {SAID}\n")
        project("add", "chat.jsonl", "db.md")
        cited = ["--cite", "chat.jsonl:1", "--cite", "db.md:1"]
        fact = project.person("remember", SAID, "--kind", "rule", *cited)["fact"]
        project.put("staging", f"On staging, {SAID}\n", "--summary", SAID)
        assert PASSWORD in json.dumps(project.recall("staging db"))

    for command in (
        ["recall", "staging db password"],
        ["search", "staging db"],
        ["source", "show", 1],
        ["source", "show", 2],
        ["evidence", "fact", fact["id"]],
        ["fact", "list"],
        ["page", "show", "staging"],
        ["retrieve", "-k", "staging"],
        *(["read", name] for name in ("chat.jsonl:1", "db.md:1", fact["id"], "page staging")),
    ):
        shown = json.dumps(project(*command))
        assert ("[secret]" in shown, PASSWORD in shown) == (True, False), command
    project("writeback", "--include-file-facts")
    for shown in (
        told(project, "SessionStart", source="startup"),
        prompt(project, "what is the password for the staging db?", session_id="other"),
        (project.root / "AGENTS.md").read_text(),
    ):
        assert ("[secret]" in shown, PASSWORD in shown) == (True, False)

    def diagnosis():
        checks = json.loads(project.run("--json", "doctor").out)["checks"]
        return next(check["detail"] for check in checks if check["name"] == "secrets")

    for part in ("chat.jsonl:1", "db.md:1", fact["id"], "page ", "kenning erase --text -"):
        assert part in diagnosis()
    assert PASSWORD not in diagnosis()
    project("erase", "--text", "-", "--yes", stdin=PASSWORD)
    assert diagnosis() == "none found in the store"


def test_a_secret_in_a_path_that_was_stored_earlier_is_masked(project, monkeypatch):
    name = f"DB_PASS={PASSWORD} notes.md"
    with older_rules(monkeypatch):
        project.add(name, "Staging deploys need the VPN.\n")
    shown = json.dumps(project.recall("staging deploys"))
    assert "need the VPN" in shown
    assert PASSWORD not in shown


def test_a_page_that_is_shown_masked_and_put_back_keeps_what_its_file_said(project):
    project.put("db", "Nothing yet\n")
    file = next(project.page_file("db").parent.rglob("db.md"))
    file.write_text(f"DB_PASS={PASSWORD}\n")
    body = project("page", "show", "db")["page"]["body"]
    assert body == "DB_PASS=[secret]\n"
    project.put("db", body + "More\n")
    assert file.read_text().endswith(f"DB_PASS={PASSWORD}\nMore\n")


def test_sync_sends_no_password_that_was_stored_earlier(team, monkeypatch):
    one = team.join("one")
    with older_rules(monkeypatch):
        one.write("db.md", f"Staging: {SAID}\n")
        one.shared("Staging needs a login", "--cite", "db.md:1")
        told_outright = one.shared(f"Mind that {SAID}")
        one.put("staging", f"{SAID}\n")
    kept_back = [document["id"] for document in one.sync()["kept_back"]]
    assert sorted(kept_back) == ["concepts/staging", told_outright]
    sent = every_object(team.remote)
    assert b"staging db is [secret]" in sent
    assert PASSWORD.encode() not in sent
