"""The `enzbench` command, and the options that it shares with the magic."""

from enzbench.cli.command import main

__all__ = ["main"]
