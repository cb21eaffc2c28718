"""The conformance command's cases, on every back end."""

import pytest

from blas_ext._conformance import SUITES, cases_for


@pytest.mark.parametrize("suite", SUITES)
def test_suite(suite, backend):
    cases = cases_for(backend.space, suites=(suite,))
    assert cases
    backend.check_all(cases)
