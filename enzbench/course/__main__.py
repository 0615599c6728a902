"""`python -m enzbench.course notebooks/source/*.md` writes the notebooks of those lessons."""

import argparse
import json
from pathlib import Path

from enzbench.course.authoring import notebooks_of


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m enzbench.course",
        description="Turns COURSE/source/NAME.md into COURSE/NAME.ipynb and COURSE/solutions/NAME.ipynb.",
    )
    parser.add_argument("sources", nargs="+", type=Path, metavar="SOURCE.md")
    try:
        for source in parser.parse_args().sources:
            for path, content in notebooks_of(source).items():
                path.parent.mkdir(exist_ok=True)
                text = json.dumps(content, indent=1, sort_keys=True, ensure_ascii=False)
                path.write_text(text + "\n", encoding="utf-8")
                print(f"Wrote {path}")
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")


if __name__ == "__main__":
    main()
