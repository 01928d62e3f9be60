import pytest


@pytest.mark.parametrize(
    ("partial_line", "expected_completion"), [("ma", "matrix"), ("matrix p", "plan"), ("report . --format h", "html")]
)
def test_bash_completion_completes_a_partial_command_line(labkit, partial_line, expected_completion):
    script = f"""eval "$(labkit completion bash)"
        COMP_WORDS=(labkit {partial_line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        $(complete -p labkit | sed 's/.*-F //') ; echo "${{COMPREPLY[@]}}" """
    result = labkit.run_command("bash", "-c", script)
    assert result.stdout.split() == [expected_completion], result.stderr
