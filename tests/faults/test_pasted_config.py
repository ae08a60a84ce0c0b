import pytest


@pytest.mark.parametrize("gap", ["\xa0", "  ", "\t", "\u3000"])
def test_any_space_between_a_rules_words_is_a_space(scratch, gap):
    scratch.configure({"rules": [{"deny": f"Bash(npm{gap}publish{gap}*)"}, {"deny": f"Bash(echo 'a{gap}b')"}]})
    commands = ("npm publish --tag next", "npm test", f"echo 'a{gap}b'", "echo 'a b'")
    assert [scratch.verdict(command) for command in commands] == ["deny", "allow", "deny", "allow"]
