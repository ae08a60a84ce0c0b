"""Secret files, and paths as given and as resolved."""

import pytest


@pytest.mark.parametrize("call", ["--write notes.txt", "echo x > notes.txt", "--write meta/new"])
def test_a_link_to_a_protected_place_is_protected(repo, call):
    (repo / "notes.txt").symlink_to(".env")
    (repo / "meta").symlink_to(".git")
    assert repo.guards(call) == ["files.protected"]


def test_a_link_to_a_secret_may_be_removed_but_not_read(repo):
    (repo / "notes.txt").symlink_to(".env")
    assert repo.verdict("--read notes.txt") == "ask"
    assert repo.verdict("--delete notes.txt") == repo.verdict("rm notes.txt") == "allow"


def test_a_secret_name_is_protected_wherever_it_leads(repo):
    (repo / ".env.local").symlink_to("README.md")
    assert repo.guards("--write .env.local") == ["files.protected"]


def test_a_new_file_under_a_link_is_judged_where_it_lands(repo):
    (repo / "out").symlink_to(repo.home)
    (repo / "dangling").symlink_to(repo.home / "missing")
    assert repo.guards("--write out/new/a.txt") == repo.guards("--write dangling") == ["files.outside_project"]


def test_a_sibling_with_the_same_prefix_is_outside(shared_repo):
    assert shared_repo.guards("--write ../project2/a.txt") == ["files.outside_project"]


@pytest.mark.parametrize(
    ("name", "content", "verdict"),
    [
        ("server.pem", "-----BEGIN CERTIFICATE-----", "allow"),
        ("cert.pem", "-----BEGIN PRIVATE KEY-----", "ask"),
        (".npmrc", "save-exact=true\n", "allow"),
        (".npmrc", "//example.com/:_authToken=x\n", "ask"),
        ("locales/en/auth.json", "{}", "allow"),
        ("auth.json", "{}", "ask"),
        (".env/pyvenv.cfg", "", "allow"),
        (".ENV.bak", "", "ask"),
    ],
)
def test_contents_and_place_tell_secrets_from_lookalikes(scratch, name, content, verdict):
    scratch.write(name, content)
    assert scratch.verdict(f"--read {name}") == verdict


def test_a_key_may_be_generated_but_not_replaced(scratch):
    commands = ("ssh-keygen -N '' -f deploy.key", "openssl genrsa -out deploy.key")
    assert [scratch.verdict(command) for command in commands] == ["allow", "allow"]
    scratch.write("deploy.key", "x")
    assert [scratch.verdict(command) for command in commands] == ["deny", "deny"]


def test_listing_names_asks_when_a_value_spans_lines(scratch):
    scratch.write(".env", "# note\nexport A=1\n")
    assert scratch.verdict("cut -d= -f1 .env") == "allow"
    assert scratch.verdict("cat .env; cut -d= -f1 .env") == scratch.verdict("tee x < .env | cut -d= -f1") == "ask"
    scratch.write(".env", 'KEY="first\nsecond line"\n')
    assert scratch.verdict("cut -d= -f1 .env") == "ask"


def test_the_shell_may_write_outside_but_not_wipe_a_file_there(repo):
    assert repo.verdict("echo x > ~/notes.txt") == "allow"
    (repo.home / "notes.txt").write_text("keep")
    assert (repo.verdict("echo x > ~/notes.txt"), repo.verdict("echo x >> ~/notes.txt")) == ("ask", "allow")
