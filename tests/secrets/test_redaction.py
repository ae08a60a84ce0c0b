"""Secrets stay out of results and the log, however they are printed. Every value here is made up."""

import base64
import json

import pytest

from mcp_augment.core import Answer
from tests.agent import Agent
from tests.hooked import Hooked
from tests.scratch import prints, specific

KEY = "q7Zr2LmX9vB4nT8wK3sD6fH1jP5yC0aE"
PASSWORD = "p@ss w0rd/&ü"
TOKEN = "ghp_" + "a1B2" * 9
KEY_BODY = "\n".join(base64.b64encode(bytes(range(n, n + 48))).decode() for n in range(4)) + "\nAbCd=="
PEM = f"-----BEGIN RSA PRIVATE KEY-----\n{KEY_BODY}\n-----END RSA PRIVATE KEY-----\n"
COMMIT = "3f786850e387550fdab836ed7e6dc881de23001b"
ORDINARY = f"true 3000 localhost postgres production my-app https://api.example.com/v1 {COMMIT} us-east-1 3600000"
ENV = f"""# settings
export API_KEY={KEY}  # rotate me
DB_PASSWORD="{PASSWORD}"
SHORT_SECRET=hunter2
DATABASE_URL=postgres://postgres:s3cr3t-pw@localhost:5432/my-app
DEBUG=true
PORT=3000
HOST=localhost
POSTGRES_PASSWORD=postgres
NODE_ENV=production
APP_NAME=my-app
AUTH_URL=https://api.example.com/v1
GIT_SHA={COMMIT}
AWS_REGION=us-east-1
TOKEN_TTL=3600000
EMPTY_SECRET=
"""


@pytest.fixture
def scratch(scratch):
    scratch.write(".env", ENV)
    return scratch


def shown(response):
    return response.text + json.dumps(response.data, ensure_ascii=False)


def run_script(agent, scratch, body):
    scratch.script("opaque.sh", f". ./.env\n{body}")
    return agent.bash('bash -c "$(cat opaque.sh)"')


@pytest.mark.parametrize(
    "body",
    [
        'echo "$API_KEY" "$DB_PASSWORD"',
        'echo "$API_KEY" >&2; exit 1',
        'printf %s "$API_KEY" | base64',
        'printf "user:%s" "$API_KEY" | base64 | fold -w 20',
        'printf "x%s" "$API_KEY" | base64',
        'printf %s "$API_KEY" | od -An -tx1',
        'echo "$API_KEY" | fold -w 5',
        'echo "$API_KEY" | cut -c 3-24',
        'echo "$API_KEY" | grep --color=always X9v',
        'printf %q "$DB_PASSWORD"',
        "python3 -c 'import json, sys; print(json.dumps(sys.argv[1]))' \"$DB_PASSWORD\"",
        "python3 -c 'import sys, urllib.parse as u; print(u.quote(sys.argv[1]))' \"$DB_PASSWORD\"",
        'rm .env; echo "$API_KEY"',
    ],
)
def test_a_value_is_masked_however_it_is_printed(agent, scratch, body):
    text = shown(run_script(agent, scratch, body))
    assert "[masked: API_KEY]" in text or "[masked: DB_PASSWORD]" in text
    assert not any(part in text for part in (KEY[4:10], KEY[16:21], "w0rd", KEY.encode().hex()[:2] + " 37"))


def test_ordinary_values_hashes_and_lookalikes_are_left_alone(agent, scratch):
    code = "sk-fading-circle-animation-2 npm_package_dependencies_react hf_hub_download_with_retries ghunter2x"
    code += f" task-{COMMIT} if text.startswith('-----BEGIN PRIVATE KEY-----'): password = read_password()"
    scratch.write("notes.txt", f"{ORDINARY} {code}")
    assert agent.read("notes.txt").text == f"{ORDINARY} {code}"


def test_only_the_password_of_an_address_is_masked(agent, scratch):
    assert run_script(agent, scratch, 'echo "$DATABASE_URL" "$SHORT_SECRET"').text == (
        "postgres://postgres:[masked: DATABASE_URL]@localhost:5432/my-app [masked: SHORT_SECRET]\n"
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("apps/web/.env.local", "\ufeffA_TOKEN='VALUE'\r\n"),
        ("config/secrets.yml", "db:\n  password: VALUE\n"),
        ("service-account.json", '{"type": "service_account", "private_key_id": "VALUE"}'),
        (".npmrc", "//registry.example.com/:_authToken=VALUE\n"),
        (".netrc", "machine example.com login me password VALUE\n"),
        (".pgpass", "localhost:5432:db:me:VALUE\n"),
        ("config/master.key", "VALUE\n"),
        (".env.production", "DB=Server=db;User Id=me;Password=VALUE;\n"),
    ],
)
def test_each_kind_of_secret_file_counts_as_soon_as_it_appears(agent, scratch, name, text):
    assert agent.bash("echo tr0ub4dor").text == "tr0ub4dor\n"
    scratch.write(name, text.replace("VALUE", "tr0ub4dor"))
    assert agent.bash("echo tr0ub4dor").text.startswith("[masked: ")
    assert "tr0ub4dor" not in json.dumps(scratch.audit()[-1])


@pytest.mark.parametrize("key", [PEM, json.dumps(PEM), PEM[:170], PEM.replace("\n", "\n  | ")])
def test_tokens_and_private_keys_are_masked_in_any_file(agent, scratch, key):
    scratch.write("notes.txt", f"before {TOKEN}\n{key}\n\nafter\n")
    text = shown(agent.read("notes.txt"))
    assert not any(line[:30] in text for line in (TOKEN, *KEY_BODY.split()))
    assert "before [masked: token]" in text and "[masked: private key]" in text and "after" in text


def test_errors_refusals_and_what_hooks_say_are_masked(agent, scratch):
    scratch.hook("PreToolUse", prints(specific("PreToolUse", additionalContext=f"found {KEY}")))
    scratch.write("app.py", f"key = '{KEY}'\n")
    for response in (agent.edit("app.py", "key = 'q'", "x"), agent.bash(f"git push -f {KEY}"), agent.read(KEY)):
        assert response.is_error and KEY not in shown(response)
    assert KEY not in json.dumps(scratch.audit())


def test_the_mask_is_never_written_over_the_real_value(agent, scratch):
    original = f"key = '{KEY}'\nretries = 1\n"
    scratch.write("app.py", original)
    seen = agent.read("app.py").text
    for response in (
        agent.write("app.py", seen.replace("1", "2")),
        agent.edit("app.py", seen, seen.replace("1", "2")),
        agent.bash(f"cat >app.py <<'E'\n{seen}E"),
    ):
        assert response.data["guard"] == "secrets.mask" and response.data["blocked"]
    assert (scratch / "app.py").read_text() == original
    assert not agent.edit("app.py", "retries = 1", "retries = 2").is_error
    assert "not the secret that it stands for" in agent.write("report.md", seen).text
    assert (scratch / "report.md").read_text() == seen


def test_a_read_that_a_person_approved_is_not_masked_and_the_next_is(scratch):
    assert KEY in Agent(scratch, person=lambda _: Answer("accept")).read(".env").text
    scratch.configure({"settings": {"ask_fallback": "warn"}})
    assert "API_KEY=[masked: API_KEY]" in Agent(scratch).read(".env").text
    scratch.configure({"rules": [{"allow": "Read(.env)"}]})
    assert KEY in Agent(scratch).read(".env").text
    assert KEY not in run_script(Agent(scratch), scratch, "echo $API_KEY").text


def test_masking_is_narrowed_or_switched_off_only_by_a_trusted_config(agent, scratch):
    scratch.configure("masking: off", trust=False)
    assert KEY not in agent.bash(f"echo {KEY}").text
    scratch.trust()
    assert KEY in agent.bash(f"echo {KEY}").text
    scratch.configure({"masking": {"visible": ["API_KEY"]}})
    assert agent.bash(f"echo {KEY} hunter2").text == f"{KEY} [masked: SHORT_SECRET]\n"


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "opencode"])
def test_the_native_hook_masks_where_output_can_be_replaced(scratch, name):
    hooked = Hooked(scratch, name)
    assert hooked.send(hooked.recorded("after_read"), "PostToolUse").stdout == ""
    stdout = hooked.send(hooked.recorded("after_read", alpha=KEY), "PostToolUse").stdout
    assert "[masked: API_KEY]" in stdout and KEY not in stdout


def test_a_read_that_claude_code_asked_about_is_not_masked(scratch):
    hooked, swaps = Hooked(scratch, "claude"), {"a.txt": ".env", "alpha": KEY}
    assert '"ask"' in hooked.send(hooked.recorded("before_read", **swaps)).stdout
    assert hooked.send(hooked.recorded("after_read", **swaps), "PostToolUse").stdout == ""
    assert "[masked" in hooked.send(hooked.recorded("after_read", **swaps), "PostToolUse").stdout


@pytest.mark.parametrize(("name", "payload"), [("cline", "after_read"), ("claude", "after_mcp_failure")])
def test_a_secret_that_cannot_be_masked_is_pointed_out(scratch, name, payload):
    hooked = Hooked(scratch, name)
    stdout = hooked.send(hooked.recorded(payload, alpha=KEY, ERR_CONTENT=KEY), "PostToolUse").stdout
    assert "does not let us mask" in stdout and KEY not in stdout


def test_a_password_that_is_one_of_the_projects_own_words_is_masked_only_as_a_password(agent, scratch):
    files = {
        "flaskr/db.py": "from flaskr import app\n",
        ".env.example": "JWT_SECRET=dev-secret-key\n",
        "a.txt": "swordfishing",
    }
    scratch.commit(files | {".gitignore": ".env\n"})
    scratch.write(".env", "DB_PASSWORD=flaskr\nJWT_SECRET=dev-secret-key\nADMIN_PASSWORD=swordfish\n")
    assert agent.read("flaskr/db.py").text == "from flaskr import app\n"
    assert agent.bash("echo dev-secret-key swordfish DB_PASSWORD=flaskr db://me:flaskr@host/flaskr").text == (
        "dev-secret-key [masked: ADMIN_PASSWORD] DB_PASSWORD=[masked: DB_PASSWORD] "
        "db://me:[masked: DB_PASSWORD]@host/flaskr\n"
    )
