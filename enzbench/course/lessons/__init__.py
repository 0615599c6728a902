"""One module of checkers for each lesson. Each takes the answer first, and then what the exercise gave."""
