"""What git has in HEAD, outside secret files, is shown. Every value here is made up."""

import pytest

from tests.agent import Agent
from tests.secrets.test_shapes import LINES, PEM

VALUE = "d3v-Pa55w0rd-x9"
TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def scratch(scratch):
    scratch.commit({".gitignore": ".env\n"})
    scratch.write(".env", f"DB_PASSWORD={VALUE}\n")
    return scratch


def test_a_value_counts_as_tracked_only_once_it_is_committed(agent, scratch):
    scratch.write("app.py", f"connect('{VALUE}')\n")
    assert VALUE not in agent.bash("cat app.py").text
    scratch.git("add", "app.py")
    assert VALUE not in agent.bash("cat app.py").text
    scratch.git("commit", "-m", "Connect")
    assert VALUE in agent.bash("cat app.py").text
    scratch.git("reset", "--soft", "HEAD~")
    assert VALUE not in agent.bash("cat app.py").text


def test_a_committed_secret_file_makes_nothing_public(agent, scratch):
    scratch.commit({"deploy/.env.production": f"DB_PASSWORD={VALUE}\n"})
    assert agent.bash(f"echo {VALUE}").text == "[masked: DB_PASSWORD]\n"


def test_a_tracked_value_is_masked_as_a_password_unless_that_line_is_tracked_too(agent, scratch):
    compose = f"environment:\n  DB_PASSWORD: {VALUE}\n  URL: db://app:{VALUE}@db\n"
    scratch.commit({"compose.yml": compose})
    assert agent.read("compose.yml").text == compose
    assert agent.bash(f"echo DB_PASSWORD={VALUE} db://root:{VALUE}@prod").text == (
        "DB_PASSWORD=[masked: DB_PASSWORD] db://root:[masked: DB_PASSWORD]@prod\n"
    )


def test_a_short_value_is_tracked_only_as_a_word(scratch):
    scratch.commit({"app.py": "DIGITS = '0123456789'\nshop_dragon_db = 1\n"})
    scratch.git("config", "grep.lineNumber", "true")
    scratch.git("config", "color.ui", "always")
    scratch.write(".env", "OTP_SECRET=12345678\nDB_PASSWORD=dragon\n")
    assert Agent(scratch).bash("echo 12345678 shop_dragon_db").text == "[masked: OTP_SECRET] shop_dragon_db\n"


def test_committed_fixtures_are_shown_and_others_of_their_shape_are_not(agent, scratch):
    fixture = f"TOKEN = '{TOKEN}'\nKEY = '''" + "\n".join(PEM) + "'''\n"
    scratch.commit({"fixtures.py": fixture})
    assert agent.read("fixtures.py").text == fixture
    scratch.write("other.py", fixture.replace(TOKEN, TOKEN[:-1] + "9").replace(LINES[-2], LINES[-2][::-1]))
    text = agent.read("other.py").text
    assert "[masked: token]" in text and "[masked: private key]" in text
