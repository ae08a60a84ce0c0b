"""Nothing here is run."""

from shlex import quote

import pytest

FLAGS = {"python": "-c", "node": "-e", "ruby": "-e", "perl": "-e", "php": "-r", "awk": ""}


def actions(reader, program, code):
    steps = reader.steps(f"{program} {FLAGS[program]} {quote(code)}")
    return [reader.show(steps, " ".join(step.argv)) for step in steps.all[1:]]


@pytest.mark.parametrize(
    ("program", "code", "action"),
    [
        ("python", "import shutil; shutil.rmtree('p')", "rm -r -- p"),
        ("python", "d = Path.home() / 'p'\nshutil.rmtree(d, ignore_errors=True)", "rm -r -- ~/p"),
        ("python", "shutil.rmtree(path='p')", "rm -r -- p"),
        ("python", "shutil.rmtree(\n    'p'\n    + '/q'\n)", "rm -r -- p/q"),
        ("python", "d = 'p'; d += '/q'; shutil.rmtree(d)", "rm -r -- p/q"),
        ("python", "d = 'p' if b else '/'; shutil.rmtree(d)", "rm -r -- ?"),
        ("python", "d = 'p'; f(d='q')\nif d in keep: shutil.rmtree(d)", "rm -r -- p"),
        ("python", "for d in ['p', 'q']: shutil.rmtree(d)", "rm -r -- p q"),
        ("python", "d = 'p'; os.system(f'X {d}')", "X p"),
        ("python", "home = 'p'; os.system(f'X {home}')", "X p"),
        ("python", "subprocess.run(['X', 'p'], check=True)", "X p"),
        ("python", "print(open('.env').read())", "cat -- .env"),
        ("python", "open('p', mode='w')", "tee -- p"),
        ("python", "os.replace('p', 'q')", "mv -- p q"),
        ("python", "day.replace(year=1); 'a'.replace('b', 'c'); Path('p').rename('q')", "mv -- p q"),
        ("python", "os.replace(draft, 'q'); os.rename(old, new)", "tee -- q"),
        ("node", "require('fs').rmSync('p', {recursive: true})", "rm -r -- p"),
        ("node", "s.replace(/'/g, ''); fs.unlinkSync('p')", "rm -- p"),
        ("node", "s.split(/[`/(]/); execSync(`X ${process.env.HOME}`)", "X ~"),
        ("node", "n = a / 2; fs.readFileSync('p'); m = b / 2", "cat -- p"),
        ("ruby", "FileUtils.rm_rf 'p'", "rm -r -- p"),
        ("ruby", "s.gsub(/'/, ''); `X p`", "X p"),
        ("perl", "s/'/`/g; unlink 'p'", "rm -- p"),
        ("perl", "system('X', 'p')", "X p"),
        ("perl", "open(F, '>', 'p')", "tee -- p"),
        ("php", "shell_exec('X p');", "X p"),
        ("awk", '/"/ { system("X " $1) }', "X ?"),
        ("awk", 'BEGIN { "X p" | getline v }', "X p"),
    ],
)
def test_what_a_program_does_becomes_a_step(reader, program, code, action):
    assert actions(reader, program, code) == [action]


@pytest.mark.parametrize(
    ("program", "code"),
    [
        ("python", "print('shutil.rmtree(\"p\")')  # os.system('X')"),
        ("python", '"""It\'s about\nos.system("X")\n"""'),
        ("python", "items.remove('p'); re.sub(r'[(\\']', '', s)"),
        ("node", "// fs.rmSync('p')\n/* it's execSync('X') */"),
        ("node", "/a(b)/.exec(\"it's\"); re?.exec('(')"),
        ("node", "s.match(/\\(\\[/);\n" * 80 + "// exec"),
        ("ruby", "puts 'system(\"X\")'; s =~ %r{`}"),
        ("perl", "s/`(\\w+)`/$1/g; s{`}{'}; tr|`|'|; print if /`/"),
        ("awk", '/system("X")/ { print }'),
    ],
)
def test_a_mention_in_a_program_is_not_a_step(reader, program, code):
    assert actions(reader, program, code) == []
