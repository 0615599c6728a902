"""Shows a report at once, and again as its measurements come in."""

import time
from collections.abc import Callable

from enzbench.views.code import PLAIN_ROWS
from enzbench.views.contents import Contents
from enzbench.views.page import fragment
from enzbench.views.text import as_text

Show = Callable[[dict[str, str]], None]  # Takes a MIME bundle, which replaces the one before.

_CALM_SECONDS = 0.3  # Drafts in quicker succession would only flicker.
_DRAWING_SHARE = 0.2  # Of the wait, at most.


def show_in_drafts(contents: Contents, show: Show) -> None:
    """If it is interrupted, what is left on show says what it lacks."""

    def draw(*, is_busy: bool) -> None:
        show({"text/html": fragment(contents, is_busy=is_busy), "text/plain": as_text(contents, PLAIN_ROWS)})

    with contents.as_draft():
        due = 0.0
        for measure in list(contents.waiting.values()):
            try:
                # The last is the slowest, and nothing that is ready should wait for it.
                if (started := time.monotonic()) >= due or len(contents.waiting) == 1:
                    draw(is_busy=True)
                    due = started + max(_CALM_SECONDS, (time.monotonic() - started) / _DRAWING_SHARE)
                measure()
            except BaseException:
                draw(is_busy=False)
                raise
        draw(is_busy=False)
