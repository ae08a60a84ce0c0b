"""Which files hold credentials. The word "secret" or "password" in a name is not enough."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress

from mcp_augment.core import composed, folded

SECRET_COPIES = "secret-copies"
"""The folder of an undo store that holds the copies of secret files."""
_NAMES = frozenset(
    """.env .envrc .dev.vars .npmrc .netrc _netrc .pgpass .my.cnf .mylogin.cnf .pypirc .git-credentials
    .htpasswd .vault-token .vault_pass .vault-password .s3cfg .boto .dockercfg .terraformrc .secrets kubeconfig
    auth.json credentials credentials.json .credentials.json credentials.toml credentials.tfrc.json rclone.conf
    secrets.json secrets.yaml secrets.yml secrets.toml application_default_credentials.json
    mcp_config.json keystore.properties settings-security.xml""".split()
)
_SUFFIXES = tuple(
    ".env .pem .key .p12 .pfx .p8 .ppk .jks .keystore .kdbx .keytab .keychain .keychain-db .binarycookies".split()
)
_PREFIXES = (".env.", ".env-", ".env_", ".dev.vars.", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
_JSON_MARKS = ("service-account", "service_account", "serviceaccount", "client_secret", "adminsdk", "-key.json")
_TEMPLATE_WORDS = frozenset("example examples sample template tmpl tpl dist defaults default schema".split())
_PUBLIC_WORDS = frozenset("pub public pubkey cert certificate certs ca cacert chain fullchain crt csr".split())
_HARMLESS_ENDINGS = tuple(".pub .md .rst .html .py .js .mjs .cjs .ts .go .rs .rb .j2 .enc .gpg .age .vault".split())
_TRANSLATION_FOLDERS = frozenset("locale locales i18n l10n lang langs messages translations".split())
# Matched against the end of a path, so that they hold for any user's home and inside containers.
_FOLDERS = tuple(
    f"/{name}/"
    for name in f""".ssh .gnupg .aws .azure .kube .password-store .config/gcloud .config/gh .config/op .config/sops
    .config/doctl .oci .local/share/keyrings library/keychains library/cookies var/db/dslocal run/secrets
    etc/ssl/private undo/{SECRET_COPIES}""".split()
)
_HARMLESS_IN_FOLDERS = ("/known_hosts", "/known_hosts.old", "/.ssh/config", "/.aws/config", "/gh/config.yml", ".conf")
_PATHS = tuple(
    """/.docker/config.json /.gemini/oauth_creds.json /huggingface/token /etc/shadow /etc/gshadow /etc/master.passwd
    /etc/kcpassword /var/db/systemkey""".split()
)
# The passwords, sessions and cards of browsers and Electron apps. Elsewhere these are ordinary names.
_BROWSER_NAMES = frozenset(
    ("login data", "login data for account", "web data", *"cookies cookies.sqlite logins.json key3.db key4.db".split())
)
_APPLICATION_FOLDERS = ("/library/application support/", *"/.config/ /.mozilla/ /.thunderbird/ /.var/ /snap/".split())
_ANY_NAME = "*"
_BACKUP_ENDINGS = (".bak", ".backup", ".old", ".orig", "~")


def is_template(path: str) -> bool:
    """Whether a name marks a file as the template of a secret one, like `.env.example`."""
    return not _TEMPLATE_WORDS.isdisjoint(_words(os.path.basename(path).lower()))


def is_secret(path: str, extra_patterns: Sequence[str] = ()) -> bool:
    """Whether an absolute path, existing or not, is a secret file or a folder of them."""
    name = _secret_name(path, extra_patterns)
    if name == "mcp_config.json":
        return "Bearer " in start_of(path)
    # A folder with such a name is usually a virtual environment called `.env`, or source code.
    return name == _ANY_NAME or (bool(name) and not os.path.isdir(path) and not _is_lookalike(path, name))


def may_be_secret(path: str, extra_patterns: Sequence[str] = ()) -> bool:
    """Whether a path is named or placed like a secret file. Unlike `is_secret`, this does not look at the disk."""
    return bool(_secret_name(path, extra_patterns))


def _secret_name(path: str, extra_patterns: Sequence[str]) -> str:
    """The name that marks a file as secret, `_ANY_NAME` if its folder or a pattern does, or else nothing."""
    if any(re.search(composed(pattern), composed(path), re.IGNORECASE) for pattern in extra_patterns):
        return _ANY_NAME
    lower = folded(path).rstrip("/")
    for ending in _BACKUP_ENDINGS:
        lower = lower.removesuffix(ending)
    name = lower.rpartition("/")[2]
    if name.endswith(_HARMLESS_ENDINGS):
        return ""
    if any(folder in lower + "/" for folder in _FOLDERS):
        return "" if lower.endswith(_HARMLESS_IN_FOLDERS) else _ANY_NAME
    if lower.endswith(_PATHS) or (name == "environ" and lower.startswith("/proc/")):
        return _ANY_NAME
    return name if _is_named_as_secret(name, lower) and not is_template(name) else ""


def _is_named_as_secret(name: str, path: str) -> bool:
    return (
        name in _NAMES
        or name.endswith(_SUFFIXES)
        or name.startswith(_PREFIXES)
        or (name.endswith(".json") and any(mark in name for mark in _JSON_MARKS))
        or (name.startswith("ssh_host_") and name.endswith("_key"))
        or (name in _BROWSER_NAMES and any(folder in path for folder in _APPLICATION_FOLDERS))
    )


def _words(name: str) -> list[str]:
    return name.replace("-", ".").replace("_", ".").split(".")


def _is_lookalike(path: str, name: str) -> bool:
    """Whether a file with a secret name is harmless: a translation, a certificate, or an `.npmrc` with no login."""
    if name == "auth.json":
        return not _TRANSLATION_FOLDERS.isdisjoint(path.lower().split("/")[-4:])
    if name.endswith((".pem", ".key")):
        start = start_of(path)
        if "PRIVATE KEY" in start:
            return False
        words = _words(name)
        is_named_public = not _PUBLIC_WORDS.isdisjoint(words) and ("key" not in words or "pub" in name)
        return is_named_public or "BEGIN CERTIFICATE" in start or "PUBLIC KEY-----" in start
    if name == ".npmrc":
        settings = [line for line in start_of(path).lower().splitlines() if line.strip() and line[0] not in "#;"]
        login = r"auth|token|pass|secret|key|//.*@"
        return bool(settings) and all("=" in line and not re.search(login, line) for line in settings)
    return False


def start_of(path: str) -> str:
    """The first 64 KiB of a regular file, or nothing."""
    if os.path.isfile(path):
        with suppress(OSError), open(path, encoding="latin-1") as file:
            return file.read(1 << 16)
    return ""
