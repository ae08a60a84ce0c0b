"""The guard `shell.unseen_input`. The commands are model-labelled, and none is run."""

import pytest

from mcp_augment.guards.judge import Circumstances
from mcp_augment.programs.loading import catalogue
from tests.agent import Agent
from tests.hooked import Hooked

GUARD = "shell.unseen_input"
CODEX = Circumstances(has_unseen_input=True)
PROMPTS = """/bin/zsh -il
bash --noprofile --norc
cd src && exec sh
bash -lc 'python3 -q'
python -
uv run python 2>&1 | tee build/log
node
irb
php -a
pwsh -NoLogo
psql "$DATABASE_URL"
PGPASSWORD=x psql -U app -d shop
mysql -u root -p shop
mysql -p -uroot
sqlite3 -header app.db
redis-cli -n 2
mongosh mongodb://localhost/shop
bundle exec rails c
python manage.py shell
ssh -tt -i key -p 2222 ada@box
ssh -t box psql -d shop
docker compose exec db psql -d shop
kubectl exec -it web -- bash
sudo -i
su - ada"""
OTHERS = """bash run.sh
bash -n
bash < run.sh
cat run.sh | bash
bash -c python3 < app.py
python3 -m pytest
python3 -V
python3 -c "import subprocess; subprocess.run(['bash'], input=b'ls')"
node --test
command -v node
psql -l
psql -f seed.sql shop
mysql -p -e 'SELECT 1'
sqlite3 app.db .tables
mongosh seed.js
redis-cli --scan
rails routes
python manage.py shell -c 'print(1)'
ssh
ssh -N -L 5432:localhost:5432 box
ssh -T git@example.com
git diff | docker exec -i web python3
docker run -dit ubuntu bash
tmux new -d -s work bash
sudo -v
pwsh -c Get-Date"""


@pytest.mark.parametrize("command", PROMPTS.splitlines())
def test_a_bare_prompt_is_refused_only_where_input_is_unseen(shared_repo, command):
    assert GUARD in shared_repo.guards(command, CODEX)
    assert GUARD not in shared_repo.guards(command)


@pytest.mark.parametrize("command", OTHERS.splitlines())
def test_a_program_that_has_its_work_passes(shared_repo, command):
    assert GUARD not in shared_repo.guards(command, CODEX)


def test_python_with_its_program_in_a_here_document_passes(shared_repo):
    assert shared_repo.findings("python3 - <<'END'\nprint(1)\nEND", CODEX) == []


def test_every_suggested_command_passes(shared_repo):
    examples = {entry.prompt.example for entry in catalogue().entries.values() if entry.prompt}
    assert len(examples) > 10
    assert [each for each in examples if shared_repo.findings(each, CODEX)] == []


def test_codex_is_refused_and_claude_code_is_not(scratch):
    codex, claude = Hooked(scratch, "codex"), Hooked(scratch, "claude")
    assert "`psql -c 'SELECT 1'`" in codex.refusal(codex.shell("psql shop"))
    assert claude.refusal(claude.shell("psql shop")) is None


def test_the_mode_can_be_configured(scratch):
    scratch.configure({"guards": {GUARD: "warn"}})
    codex = Hooked(scratch, "codex")
    done = codex.shell("bash")
    assert codex.refusal(done) is None
    assert "typed into it later" in done.stdout


def test_safe_bash_is_not_affected(scratch):
    assert "ended" in Agent(scratch, client="codex").call("safe_bash", command="sh; echo end''ed").text
