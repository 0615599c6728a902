"""Where the lessons are, and their exercises."""

import os
from pathlib import Path
from typing import NamedTuple

from enzbench.course.authoring import Block, blocks_of, protected

ROOT = Path(__file__).resolve().parents[2]
COURSE = ROOT / "notebooks"
SOURCES = sorted((COURSE / "source").glob("*.md"))
LESSONS = [source for source in SOURCES if source.stem != "tour"]
THOROUGH = bool(os.environ.get("ENZBENCH_THOROUGH"))


class Exercise(NamedTuple):
    answer: Block
    right: list[Block]
    wrong: list[Block]
    check: Block


def exercises(source):
    for block in protected(blocks_of(source)):
        if block.role == "answer":
            answer, others = block, {"right": [], "wrong": []}
        elif block.role in ("right", "wrong"):
            others[block.role].append(block)
        elif block.role == "check":
            yield Exercise(answer, **others, check=block)
