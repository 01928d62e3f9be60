"""`labkit completion`."""

import click
from click.shell_completion import get_completion_class


@click.command("completion")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def command(context: click.Context, shell: str) -> None:
    """Print a script that completes labkit's commands in a shell.

    In ~/.bashrc, for example: eval "$(labkit completion bash)"
    """
    completion_class = get_completion_class(shell)
    assert completion_class
    click.echo(completion_class(context.find_root().command, {}, "labkit", "_LABKIT_COMPLETE").source())
