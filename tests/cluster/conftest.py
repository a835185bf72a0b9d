from tests.support.hierarchies import stages  # noqa: F401
