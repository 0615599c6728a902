"""The verifier runs after every pass, here and in every kernel and process that a test starts."""

import os

os.environ["ENZBENCH_VERIFY"] = "1"
