"""`python -m enzbench` is the `enzbench` command."""

import sys

from enzbench.cli import main

sys.exit(main())
