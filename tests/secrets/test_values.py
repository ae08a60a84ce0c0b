"""Which settings of a secret file are masked, and in which forms. Every value here is made up."""

import base64
import html
import io
import json
import re
import shlex
from urllib.parse import quote, quote_plus

import pytest
from dotenv import dotenv_values
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_augment.secrets import sources
from mcp_augment.secrets.escapes import Unescaped
from mcp_augment.secrets.masking import mask_json
from mcp_augment.secrets.matching import ValueIndex
from mcp_augment.secrets.redaction import Redactor
from mcp_augment.secrets.settings import settings_in

KEY = "q7Zr2LmX9vB4nT8wK3sD6fH1jP5yC0aE"


def redactor_for(scratch, text, name=".env", **env):
    scratch.write(name, text)
    redactor = Redactor(scratch.project(**env), (), ())
    redactor.refresh()
    return redactor


ORDINARY = """SORT_KEY=created_at PARTITION_KEY=tenant_id SESSION_STORE=memory AUTH_USER_MODEL=accounts.User
TOKENIZER=cl100k_base COOKIE_SAMESITE=Strict CACHE_KEY=user:{id}:profile SESSION_COOKIE=connect.sid
PRIMARY_KEY=orderId AUTH_BACKEND=django.contrib.auth.backends.ModelBackend PASSWORD_HASHER=argon2id MAX_TOKENS=128000
ACCESS_TOKEN_EXPIRE_MINUTES=525600 TOKEN_STORE=database SECRET_BACKEND=keyring SIGNATURE=ed25519 KEYBOARD=dvorak
PAD_TOKEN=endoftext S3_KEY=uploads/2024/report.csv SESSION_SERIALIZER=JSONSerializer WEBHOOK_EVENTS=push,release
SORT_KEY=größe_in_cm IDEMPOTENCY_KEY=X-Request-Id TOKENIZER_MODEL=meta-llama/Llama-3.1-8B-Instruct
DB_PASSWORD=/run/secrets/db_password GOOGLE_CREDENTIALS=/work/gcp.json PRIVATE_KEY=./keys/signing API_KEY=<your-key>
API_TOKEN=${OTHER_TOKEN} API_KEY=your-api-key-here API_KEY=xxxxxxxxxx AUTH_ORIGIN=https://example.com:8443/a?b=c@d"""
SECRET = f"""DB_PASSWORD=/Xk9pq2 DB_PASSWORD=/hunter2 DB_PASSWORD=/my/pass!1 DB_PASSWORD=<Xk9!pq DB_PASSWORD=<Xk9pq2>
DB_PASSWORD=./x9!Kq2 DB_PASSWORD=~/9k$ue1 DB_PASSWORD=${{9k!ue1 DB_PASSWORD=$(9k!ue1 DB_PASSWORD={{{{9k!ue1
DB_PASSWORD=xxxx9k!ue1 DB_PASSWORD=your-9k!ue1 DB_PASSWORD=k9!://ue1 OTP_SECRET=48151623 API_TOKEN=481516
ADMIN_PIN=481516 PGPASSWORD=swordfish DB_PASSWORD_PROD=swordfish API_TOKEN_2=swordfish apiKey=swordfish
ENCRYPTION_KEY=open_sesame REDIS_AUTH=swordfish SORT_KEY={KEY} SESSION_KEY=a1b2c3d4 STRIPE_KEY=k3y!w0rd
COOKIE_KEY=3f2b8c1e-9a4d-4e7b-8c2f-1d5e6a7b8c9d ANYTHING={KEY} AUTH_CODE=481516234208"""


@pytest.mark.parametrize("setting", ORDINARY.split())
def test_an_ordinary_setting_is_shown(scratch, setting):
    text = f"{setting} use('{setting.partition('=')[2]}')"
    assert redactor_for(scratch, setting).hide(text) == text


@pytest.mark.parametrize("setting", SECRET.split())
def test_a_credential_is_masked(scratch, setting):
    name, _, value = setting.partition("=")
    assert redactor_for(scratch, setting).hide(f"use('{value}')") == f"use('[masked: {name}]')"


def go_json(text):
    return re.sub("[<>&]", lambda match: f"\\u{ord(match[0]):04x}", json.dumps(text, ensure_ascii=False)[1:-1])


def every(template, encoding=None):
    def escape(match):
        return "".join(map(template.format, match[0].encode(encoding) if encoding else map(ord, match[0])))

    return lambda text: re.sub("[^A-Za-z0-9]", escape, text)


ESCAPES = {
    "JSON": lambda text: json.dumps(text)[1:-1],
    "JSON twice": lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    "Go": go_json,
    "PHP": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    "repr": lambda text: repr(text)[1:-1],
    "ascii": lambda text: ascii(text)[1:-1],
    "bytes": lambda text: repr(text.encode())[2:-1],
    "HTML": html.escape,
    "HTML twice": lambda text: html.escape(html.escape(text)),
    "HTML by name": lambda text: html.escape(text).replace("ü", "&uuml;"),
    "HTML by number": every("&#{};"),
    "HTML in Go's JSON": lambda text: go_json(html.escape(text)),
    "JSON in HTML": lambda text: html.escape(json.dumps(text)[1:-1]),
    "URL": lambda text: quote(text, safe=""),
    "URL twice": lambda text: quote(quote(text)),
    "URL in lower case": every("%{:02x}", "utf-8"),
    "form": quote_plus,
    "octal": every("\\{:03o}", "utf-8"),
    "Rust": every("\\u{{{:x}}}"),
    "regular expression": re.escape,
    "shell": lambda text: shlex.quote(text + " ")[1:-2],
    "SQL": lambda text: text.replace("'", "''"),
}


@pytest.mark.parametrize("escape", ESCAPES.values(), ids=ESCAPES)
@pytest.mark.parametrize("value", ["/a<b>&c'd\"e\\f ü😀z", "p\\nw%41&lt;'q\"9", "<k&9/>"])
def test_an_escaped_value_is_masked_and_what_is_around_it_stays(scratch, value, escape):
    redactor = redactor_for(scratch, json.dumps({"password": value}), "secrets.json")
    around = "a\\tb &amp; 50%25 " * 200
    text = f"{around}[{escape(value)}] {around}"
    assert redactor.hide(text) == f"{around}[[masked: password]] {around}"
    assert redactor.names_in(text) == ["password"]


@settings(deadline=None, derandomize=True, database=None, max_examples=300)
@given(st.text("abnu14<>&;#%/\\'\"$ü😀", min_size=4, max_size=12), st.sampled_from(list(ESCAPES.values())))
def test_any_punctuation_is_found_under_any_escaping(middle, escape):
    value = f"Zq{middle}Zq"
    text = f"x = {escape(value)} ;"
    index = ValueIndex([value])
    assert any(index.occurrences(text)) or any(index.occurrences(Unescaped(text).text))


DOTENV = [
    'A="first line\nsecond line"\nB=after',
    "A='first line\n# second line\nC=third'\nB=after",
    'A="first\\nsecond\\ttab \\"quoted\\" back\\\\slash"',
    "A='it\\'s \\\\ \\n'",
    'export A = "spaced" # comment\n\n  B=un quoted # comment\nC=a#b',
    "'A'=quoted key\nB=base64==\nC=\"ends in\nbase64==\"",
    'A="one\ntwo" # "comment"\nexport\tB=tab',
]


@pytest.mark.parametrize("text", DOTENV)
@pytest.mark.parametrize(("start", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_dotenv_file_is_read_as_python_dotenv_reads_it(text, start, line_end):
    expected = dotenv_values(stream=io.StringIO(text), interpolate=False)
    found = list(settings_in(start + text.replace("\n", line_end), ".env"))
    assert expected and set(expected.items()) <= set(found) and {name for name, _ in found} == set(expected)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", 'SECRET="first half\nsecond half"\nPLAIN=ordinary\n'),
        (".env", "SECRET='first half\r\nsecond half'\r\nPLAIN=ordinary\r\n"),
        (".env", 'SECRET="first half\\nsecond half"\nPLAIN=ordinary\n'),
        (".env", "SECRET=`first half\nsecond half`\nPLAIN=ordinary\n"),
        (".env", "SECRET=first half\\\nsecond half\nPLAIN=ordinary\n"),
        (".env", 'PLAIN="ordinary\nSECRET="first half\nsecond half"\n'),
        (".env", """CONFIG='{\n "kind": "ordinary",\n "SECRET": ["first half", "second half"]\n}'\n"""),
        ("secrets.yml", "db:\n  SECRET: |-\n    first half\n\n    second half\n  plain: ordinary\n"),
        ("secrets.yml", "SECRET: >\n  first half\n  second half\nplain: ordinary\n"),
        ("secrets.yml", "SECRET:\n- first half\n- second half\nplain: ordinary\n"),
        ("secrets.toml", 'SECRET = """\nfirst half\nsecond half\n"""\nplain = "ordinary"\n'),
        ("credentials", "[default]\nSECRET = first half\n  second half\nplain = ordinary\n"),
    ],
)
def test_each_line_of_a_value_is_masked(scratch, name, text):
    hidden = redactor_for(scratch, text, name).hide("second half, ordinary, first half")
    assert re.fullmatch(r"\[masked: \w+\], ordinary, \[masked: \w+\]", hidden)


def test_a_password_in_an_address_may_hold_what_ends_a_host(scratch):
    redactor = redactor_for(scratch, "DB_URL=postgres://app:/k9?x@y2@db:5432/shop?sslmode=require\n")
    assert redactor.hide("/k9?x@y2 shop require") == "[masked: DB_URL] shop require"


def test_words_that_happen_to_spell_a_value_are_shown(scratch):
    redactor = redactor_for(scratch, "A_PASSWORD=adminpassword\nB_SECRET=48151623\n")
    assert redactor.hide("the admin password 148151623 4815 1623") == "the admin password 148151623 4815 1623"


@pytest.mark.parametrize("others", [0, 300])
def test_names_in_gives_known_values_only(scratch, others):
    scratch.commit({"app.py": "import flaskr\n"})
    filler = "".join(f"N{n}_SECRET=filler-{n}-value\n" for n in range(others))
    redactor = redactor_for(scratch, f"{filler}API_KEY={KEY}\nDB_PASSWORD=flaskr\n", CI_TOKEN="from-the-shell-9")
    for text in (KEY, KEY[5:25], KEY.encode().hex(), base64.b64encode(f"me:{KEY}".encode()).decode()):
        assert redactor.names_in(f"curl -d {text} x") == ["API_KEY"]
    assert redactor.names_in(f"from-the-shell-9 {KEY} {KEY}") == ["CI_TOKEN", "API_KEY"]
    assert redactor.names_in(f"DB_PASSWORD=flaskr {KEY[:12]} ghp_{'a1B2' * 9}") == []


def test_a_file_that_is_too_large_is_warned_of(scratch, monkeypatch):
    monkeypatch.setattr(sources, "MAX_FILE_BYTES", 100)
    redactor = redactor_for(scratch, f"API_KEY={KEY}\n" + "# filler\n" * 20)
    assert redactor.hide(KEY) == "[masked: API_KEY]"
    assert len(redactor.warnings) == 1 and ".env" in redactor.warnings[0]


def test_any_depth_of_nesting_is_masked(scratch):
    value = {"text": f"password={KEY}", "number": 1}
    for _ in range(20_000):
        value = {"inner": [value]}
    for masked in (redactor_for(scratch, f"API_KEY={KEY}").hide_json(value), mask_json(value)):
        while "inner" in masked:
            (masked,) = masked["inner"]
        assert masked["text"].startswith("password=[masked") and masked["number"] == 1
