"""Tokens and private keys that their shape gives away. Each is put together here from filler, and opens nothing."""

import base64
import hashlib
import json
import textwrap

import pytest

from mcp_augment.secrets.redaction import Redactor


def mixed(length):
    return ("Fak3" * length)[:length]


def hexadecimal(length):
    return ("0f" * length)[:length]


TOKENS = {
    "AGE-SECRET-KEY-1": "FAK3" * 14 + "FA",
    "ATATT3": mixed(180),
    "AKIA": "FAK3" * 4,
    "GOCSPX-": mixed(28),
    "PMAK-": f"{hexadecimal(24)}-{hexadecimal(34)}",
    "SK": hexadecimal(32),
    "dapi": hexadecimal(32),
    "dckr_pat_": mixed(27),
    "dp.st.": "dev." + mixed(43),
    "github_pat_": f"{mixed(22)}_{mixed(59)}",
    "glrt-": mixed(20),
    "glsa_": f"{mixed(32)}_{hexadecimal(8)}",
    "gsk_": mixed(52),
    "hvs.": mixed(90),
    "lin_api_": mixed(40),
    "pat": f"{mixed(14)}.{hexadecimal(64)}",
    "pscale_tkn_": mixed(43),
    "re_": f"{mixed(8)}_{mixed(24)}",
    "rubygems_": hexadecimal(48),
    "shpss_": hexadecimal(32),
    "sk-ant-": "api03-" + "Fak3-" * 19,
    "sk_live_": mixed(24),
    "tskey-": f"auth-{mixed(12)}-{mixed(32)}",
    "xoxe.xoxb-": "1-" + mixed(60),
    "ya29.c.": mixed(90),
    "pat.": f"{mixed(22)}.{hexadecimal(24)}.{mixed(20)}",
    "API-": "FAK3" * 7,
    "EAAA": mixed(60),
    "tk-us-": mixed(48),
    "sm_pat_": mixed(16),
    "s-s4t2ud-": hexadecimal(64),
    "dnkey-": f"{mixed(26)}-{mixed(52)}",
    mixed(6): f"_{mixed(29)}_mmk",
    "123456789:AA": mixed(33),
    "abc8Q~": mixed(34),
    hexadecimal(32): "-us12",
    mixed(14): ".atlasv1." + mixed(67),
}
DATA = b"".join(hashlib.sha256(bytes([n])).digest() for n in range(7))[:202]
LINES = textwrap.wrap(base64.b64encode(DATA).decode(), 64)
BEGIN, END = (f"-----{word} PRIVATE KEY-----" for word in ("BEGIN", "END"))
PEM = [BEGIN, *LINES, END]


@pytest.fixture
def hide(scratch):
    return Redactor(scratch.project(), (), ()).hide


@pytest.mark.parametrize("start", TOKENS)
def test_a_token_is_masked_wherever_it_stands(hide, start):
    for place in ("{}", 'key = "{}",', "TOKEN={} next", '"log\\n{}\\n"', "?a=1%26t%3D{}&b", "\x1b[31m{}\x1b[0m"):
        assert hide(place.format(start + TOKENS[start])) == place.format("[masked: token]")


def test_only_the_key_of_a_webhook_or_a_connection_string_is_masked(hide):
    for start, key in (
        ("https://hooks.slack.com/services/T0000/B0000/", mixed(24)),
        ("https://discord.com/api/webhooks/111111111111111111/", mixed(68)),
        ("https://a.webhook.office.com/webhookb2/1@2/IncomingWebhook/", hexadecimal(32)),
        ("AccountName=shop;AccountKey=", mixed(86) + "=="),
    ):
        assert hide(start + key) == start + "[masked: token]"


def test_identifiers_hashes_and_public_keys_are_shown(hide):
    text = f"""re_compiled_PatternForAllTheNamesXyz secret_key_base_from_the_environment_or_a_file
        napi_create_string_utf8
    hvs.configuration_for_the_hypervisor ico-arrow-left-circle-filled-large-dark pk_live_{mixed(24)} {hexadecimal(64)}
    "integrity": "sha512-{mixed(20)}/SK{hexadecimal(32)}+{mixed(30)}==" rnd_generatorWithAVeryLongDescriptiveName"""
    assert hide(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "\r\n".join(PEM),
        " ".join(PEM),
        json.dumps("\n".join(PEM)).replace("/", "\\/"),
        json.dumps(json.dumps("\n".join(PEM))),
        "\n".join(f"{number:6}\t{line}" for number, line in enumerate(PEM)),
        "\n".join(f"deploy/keys/a.txt:{number}:{line}" for number, line in enumerate(PEM)),
        "\n".join(f"+{line}" for line in PEM),
        "\n".join(f'    b"{line}\\n" +' for line in PEM),
        "\n".join(f'echo "{line}" >> key' for line in PEM),
        "\n".join([BEGIN, "Proc-Type: 4,ENCRYPTED", f"DEK-Info: AES-128-CBC,{'0F' * 16}", "", *LINES, END]),
        "\n".join(["Private-Lines: 5", *LINES, "Private-MAC: 0f"]),
    ],
)
def test_a_private_key_is_masked_however_it_is_laid_out(hide, text):
    hidden = hide(f"before\n{text}\nafter")
    assert not any(line[at : at + 8] in hidden for line in LINES for at in range(0, len(line) - 7, 8))
    assert "[masked: private key]" in hidden and hidden.startswith("before") and hidden.endswith("after")


@pytest.mark.parametrize(
    "between",
    [
        "class AbstractPrivateKeyLoaderFactoryBean:\n    pass",
        "AbstractPrivateKeyLoaderFactoryBean",
        f'FINGERPRINT = "{hashlib.sha256().hexdigest()}"',
        f'EXAMPLE_ID = "{mixed(32)}"',
        "# see docs/reference/security/keys/loading/from/files/and/from/the/environment",
        "#" + "/" * 70,
    ],
)
def test_code_between_two_headers_is_shown(hide, between):
    for text in (f'HEADER = "{BEGIN}"\n{between}\nFOOTER = "{END}"\n', f'"{BEGIN}",\n{between},\n"{END}"'):
        assert hide(text) == text
