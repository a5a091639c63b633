import pytest
from support.exporting import small_run


@pytest.fixture
def small(cprof):
    return small_run().write(cprof, "small").path
