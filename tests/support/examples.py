import doctest


def run_example(function):
    [example] = doctest.DocTestFinder().find(function, globs={})
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted and not outcome.failed
