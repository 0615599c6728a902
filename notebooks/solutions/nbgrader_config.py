"""Copy this file to the root of an nbgrader course."""

c = get_config()  # noqa: F821

# The default stub raises an exception, which would stop a student's "Run All" at the first exercise.
c.ClearSolutions.code_stub = {"python": "# YOUR CODE HERE"}
c.Execute.timeout = 120
