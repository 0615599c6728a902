"""Copy this file to the root of an nbgrader course."""

from enzbench.course.grading import PREPROCESSORS

c = get_config()  # noqa: F821

# The default stub raises an exception, which would stop a student's "Run All" at the first exercise.
c.ClearSolutions.code_stub = {"python": "# YOUR CODE HERE"}
c.Execute.timeout = 120
c.OverwriteCells.add_missing_cells = True

# An exercise that fails is tried again in a kernel of its own, away from accidents in other cells.
c.Autograde.autograde_preprocessors = PREPROCESSORS

# True if each student was told to use their ID as the seed of their numbers.
c.Marking.seed_by_student = False
